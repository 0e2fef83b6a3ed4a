//! Reads the calls of a `CPython` thread from the interpreter's memory, for versions 3.9 to 3.14.

use std::collections::HashMap;

use journal::Function;
use nix::unistd::Pid;

use super::elf;
use super::maps::{Mapping, Memory, word_in};
use crate::linux::sys::ptrace::Registers;

pub const MODULE: &str = "python";
const MAX_DEPTH: usize = 256;
const MAX_THREADS: usize = 1024;

/// Offsets in the interpreter's structures, from each version's headers.
#[derive(Clone, Copy)]
struct Layout {
    /// Of the first interpreter in the runtime, and of its first thread. From 3.13 on, the runtime itself says.
    heads: Option<(u64, u64)>,
    /// Of a thread: its id, and the pointers that lead to its innermost frame.
    id: u64,
    frame: &'static [u64],
    /// Of a frame.
    code: u64,
    caller: u64,
    /// Of a code object.
    name: u64,
    file: u64,
    line: u64,
    /// The headers of a string that is ASCII, and of another.
    headers: (u64, u64),
}

const V3_9: Layout = Layout {
    heads: Some((32, 8)),
    id: 176,
    frame: &[24],
    code: 32,
    caller: 24,
    name: 112,
    file: 104,
    line: 40,
    headers: (48, 72),
};
const V3_11: Layout = Layout {
    heads: Some((40, 16)),
    id: 160,
    frame: &[56, 8],
    caller: 48,
    name: 128,
    file: 112,
    line: 72,
    ..V3_9
};
const V3_12: Layout = Layout {
    heads: Some((40, 72)),
    id: 144,
    frame: &[56, 0],
    code: 0,
    caller: 8,
    line: 68,
    headers: (40, 56),
    ..V3_11
};
const V3_13: Layout = Layout { heads: None, id: 160, frame: &[72], ..V3_12 };

pub struct Interpreter {
    layout: Layout,
    runtime: u64,
    code_type: u64,
    /// By the addresses of the code object and of its name, since the first alone may be used again.
    known: HashMap<(u64, u64), Function>,
}

/// The version in the name of an interpreter or its library.
fn layout(file_name: &str) -> Option<Layout> {
    match file_name.trim_start_matches("lib").strip_prefix("python3.")?.split('.').next()? {
        "9" | "10" => Some(V3_9),
        "11" => Some(V3_11),
        "12" => Some(V3_12),
        "13" | "14" => Some(V3_13),
        _ => None,
    }
}

pub fn is_interpreter(module: &str) -> bool {
    layout(module).is_some()
}

impl Interpreter {
    pub fn find(mappings: &[Mapping]) -> Option<Self> {
        mappings.iter().find_map(|mapping| {
            let layout = layout(mapping.path.as_path().file_name()?.to_str()?)?;
            elf::with(mapping.path.as_path(), |elf| {
                let bias = elf::bias(elf, mapping.range.start, mapping.offset)?;
                let [runtime, code_type] = ["_PyRuntime", "PyCode_Type"]
                    .map(|name| Some(elf::exported(elf, name)?.wrapping_add(bias)));
                Some(Self { layout, runtime: runtime?, code_type: code_type?, known: HashMap::new() })
            })
        })
    }

    /// From the innermost call. Empty for a thread that runs no Python.
    pub fn stack(&mut self, memory: &Memory, thread: Pid, registers: Registers) -> Vec<Function> {
        let layout = self.layout;
        let follow =
            |from: u64, offset: u64| memory.word(from.wrapping_add(offset)).filter(|&pointer| pointer != 0);
        let heads = layout.heads.or_else(|| follow(self.runtime, 40).zip(follow(self.runtime, 72)));
        let first =
            heads.and_then(|(interpreters, threads)| follow(follow(self.runtime, interpreters)?, threads));
        // Before 3.11, a thread has only its `pthread_t`.
        let is_ours = |&state: &u64| {
            follow(state, layout.id).is_some_and(|id| id == thread.as_raw() as u64 || id == registers.extra)
        };
        let state = std::iter::successors(first, |&state| follow(state, 8)).take(MAX_THREADS).find(is_ours);
        let innermost =
            state.and_then(|state| layout.frame.iter().try_fold(state, |from, &offset| follow(from, offset)));
        let frames = std::iter::successors(innermost, |&frame| follow(frame, layout.caller)).take(MAX_DEPTH);
        // 3.14 keeps flags in the pointer's lowest bits.
        frames.filter_map(|frame| self.function(memory, follow(frame, layout.code)? & !7)).collect()
    }

    fn function(&mut self, memory: &Memory, code: u64) -> Option<Function> {
        let layout = self.layout;
        let object = memory.bytes(code, 144);
        word_in(&object, 8).filter(|&kind| kind == self.code_type)?;
        let name = word_in(&object, layout.name)?;
        let function = self.known.entry((code, name)).or_insert_with(|| Function {
            name: text(memory, name, layout).unwrap_or_default(),
            module: MODULE.into(),
            file: word_in(&object, layout.file).and_then(|file| text(memory, file, layout)),
            line: word_in(&object, layout.line).map(|line| line as u32),
        });
        (!["", "<interpreter trampoline>"].contains(&function.name.as_str())).then(|| function.clone())
    }
}

fn text(memory: &Memory, string: u64, layout: Layout) -> Option<String> {
    let header = memory.bytes(string, 40);
    let (length, state) = (word_in(&header, 16)?.min(1024) as usize, word_in(&header, 32)?);
    let width = Some((state >> 2 & 7) as usize).filter(|width| [1, 2, 4].contains(width))?;
    let is_ascii = state & 0x40 != 0;
    let units =
        memory.bytes(string + if is_ascii { layout.headers.0 } else { layout.headers.1 }, length * width);
    units
        .chunks(width)
        .map(|unit| char::from_u32(unit.iter().rev().fold(0, |code, &byte| code << 8 | u32::from(byte))))
        .collect()
}
