#!/bin/sh
# Debian does not package JMH. Without its jars, this replays what JMH 1.37 wrote for Sum.java at each size.
[ -n "$JMH_CLASSPATH" ] || exec cp "jmh/$(cat size).json" jmh.json
exec java -cp "$BUILT/classes:$JMH_CLASSPATH" -Djmh.ignoreLock=true org.openjdk.jmh.Main \
    -f 1 -wi 1 -w 50ms -i 2 -r 50ms -prof gc -rf json -rff jmh.json
