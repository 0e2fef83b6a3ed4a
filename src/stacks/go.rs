//! Go's own table of functions, which stays when `go test` or `-s` strips a program. This is its layout since Go 1.18.

use journal::Function;

use super::elf::{self, Elf};
use super::maps::word_in;

pub struct Table {
    bytes: Vec<u8>,
    text: u64,
    /// Go 1.20 added each function's first line.
    has_lines: bool,
}

impl Table {
    pub fn of(elf: &Elf) -> Option<Self> {
        let (_, bytes) = elf::section(elf, ".gopclntab")?;
        let magic = u32::from_le_bytes(*bytes.first_chunk()?);
        let in_header = word_in(&bytes, 24).filter(|&start| start != 0);
        let text = in_header.or_else(|| {
            Some(object::ObjectSection::address(&object::Object::section_by_name(elf, ".text")?))
        })?;
        matches!(magic, 0xffff_fff0 | 0xffff_fff1).then_some(Self {
            bytes,
            text,
            has_lines: magic == 0xffff_fff1,
        })
    }

    fn number(&self, at: u64) -> Option<u64> {
        word_in(&self.bytes, at).map(|word| word & u64::from(u32::MAX))
    }

    fn text(&self, at: u64) -> Option<String> {
        let text = std::ffi::CStr::from_bytes_until_nul(self.bytes.get(usize::try_from(at).ok()?..)?).ok()?;
        Some(text.to_string_lossy().into_owned())
    }

    pub fn function(&self, address: u64) -> Option<Function> {
        let [count, names, units, files, values, functions] =
            [8, 32, 40, 48, 56, 64].map(|at| word_in(&self.bytes, at));
        let (count, functions, offset) = (count?, functions?, address.checked_sub(self.text)?);
        let (mut low, mut high) = (0, count);
        self.number(functions + 8 * count).filter(|&end| offset < end)?;
        while high - low > 1 {
            let middle = low.midpoint(high);
            (low, high) =
                if self.number(functions + 8 * middle)? <= offset { (middle, high) } else { (low, middle) };
        }
        let function = functions + self.number(functions + 8 * low + 4)?;
        // The first value of a table is a zigzag varint, counted from -1.
        let file = || {
            let bytes = self.bytes.get(usize::try_from(values? + self.number(function + 20)?).ok()?..)?;
            let length = bytes.iter().take(5).position(|byte| byte & 0x80 == 0)? + 1;
            let value =
                bytes[..length].iter().rev().fold(0, |value, byte| value << 7 | u64::from(byte & 0x7f));
            let in_unit = self.number(function + 32)? + (value / 2).checked_sub(1)?;
            self.text(files? + self.number(units? + 4 * in_unit)?)
        };
        let line = self.number(function + 36).filter(|_| self.has_lines).map(|line| line as u32);
        Some(Function {
            name: self.text(names? + self.number(function + 4)?)?,
            module: String::new(),
            file: file(),
            line,
        })
    }
}
