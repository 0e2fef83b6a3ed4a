package ledger;

import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Parses JSON. No number passes through a double, which would round a 64-bit seed. */
final class JsonReader {
    private static final Pattern NUMBER = Pattern.compile("-?(0|[1-9][0-9]*)(\\.[0-9]+)?([eE][+-]?[0-9]+)?");

    private final String text;
    private int at;

    private JsonReader(String text) {
        this.text = text;
    }

    static Map<String, Object> parseObject(String text) {
        JsonReader reader = new JsonReader(text);
        reader.require("{");
        Map<String, Object> object = reader.members();
        reader.skipSpace();
        if (reader.at < text.length()) {
            throw reader.expected("the end");
        }
        return object;
    }

    private Object value() {
        if (take("{")) {
            return members();
        } else if (take("[")) {
            return items();
        } else if (take("\"")) {
            return string();
        } else if (take("true")) {
            return true;
        } else if (take("false")) {
            return false;
        } else if (take("null")) {
            return null;
        }
        return number();
    }

    private Map<String, Object> members() {
        Map<String, Object> members = new LinkedHashMap<>();
        if (take("}")) {
            return members;
        }
        do {
            require("\"");
            String key = string();
            if (members.containsKey(key)) {
                throw expected("no second key " + key);
            }
            require(":");
            members.put(key, value());
        } while (take(","));
        require("}");
        return members;
    }

    private List<Object> items() {
        List<Object> items = new ArrayList<>();
        if (take("]")) {
            return items;
        }
        do {
            items.add(value());
        } while (take(","));
        require("]");
        return items;
    }

    private String string() {
        StringBuilder out = new StringBuilder();
        for (char c = next(); c != '"'; c = next()) {
            out.append(c == '\\' ? escape() : c);
        }
        return out.toString();
    }

    private char escape() {
        char c = next();
        if (c == 'u') {
            return (char) HexFormat.fromHexDigits(new String(new char[] {next(), next(), next(), next()}));
        }
        int index = "\"\\/bfnrt".indexOf(c);
        if (index < 0) {
            throw expected("an escape");
        }
        return "\"\\/\b\f\n\r\t".charAt(index);
    }

    private char next() {
        if (at == text.length() || text.charAt(at) < ' ') {
            throw expected("the rest of a string");
        }
        return text.charAt(at++);
    }

    private Number number() {
        Matcher matcher = NUMBER.matcher(text).region(at, text.length());
        if (!matcher.lookingAt()) {
            throw expected("a value");
        }
        at = matcher.end();
        try {
            return Long.valueOf(matcher.group());
        } catch (NumberFormatException notALong) {
            return new BigDecimal(matcher.group());
        }
    }

    private boolean take(String token) {
        skipSpace();
        boolean found = text.startsWith(token, at);
        if (found) {
            at += token.length();
        }
        return found;
    }

    private void require(String token) {
        if (!take(token)) {
            throw expected(token);
        }
    }

    private void skipSpace() {
        while (at < text.length() && " \t\r\n".indexOf(text.charAt(at)) >= 0) {
            at++;
        }
    }

    private IllegalArgumentException expected(String what) {
        return new IllegalArgumentException("invalid JSON: expected " + what + " at character " + at);
    }
}
