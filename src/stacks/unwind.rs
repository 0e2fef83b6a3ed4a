//! From a thread's registers and stack to the addresses of its calls.

use std::collections::HashMap;
use std::sync::Arc;

use framehop::{
    CacheNative, ExplicitModuleSectionInfo, FrameAddress, Module, UnwindRegsNative, UnwinderNative,
};
use indexmap::IndexSet;
use journal::OsText;

use super::elf;
use super::maps::Mapping;
use crate::linux::sys::ptrace::Registers;

const MAX_DEPTH: usize = 256;

type Data = Arc<[u8]>;
type Section = Option<(std::ops::Range<u64>, Data)>;

/// A place in the code: the number of its module, and the address that the module's file gives it.
pub type Frame = (usize, u64);

/// What all processes share, so that a file is read once.
#[derive(Default)]
pub struct Modules {
    pub paths: IndexSet<OsText>,
    tables: HashMap<usize, [Section; 2]>,
    /// The address in the file at which a mapping from this offset starts.
    starts: HashMap<(usize, u64), Option<u64>>,
}

/// One process's code.
pub struct Space {
    /// Each with its module and its bias.
    mappings: Vec<(Mapping, usize, u64)>,
    unwinder: UnwinderNative<Data>,
    cache: CacheNative,
}

impl Space {
    pub fn new(mappings: Vec<Mapping>, modules: &mut Modules) -> Self {
        let mut space =
            Self { mappings: Vec::new(), unwinder: UnwinderNative::new(), cache: CacheNative::new() };
        for mapping in mappings {
            let path = mapping.path.as_path();
            let module = modules.paths.insert_full(mapping.path.clone()).0;
            let own_start =
                || elf::with(path, |elf| elf::bias(elf, 0, mapping.offset)).map(u64::wrapping_neg);
            let start = *modules.starts.entry((module, mapping.offset)).or_insert_with(own_start);
            let bias = mapping.range.start.wrapping_sub(start.unwrap_or(0));
            let section = |name| {
                elf::with(path, |elf| elf::section(elf, name)).map(|(range, data)| (range, data.into()))
            };
            let [frames, header] = modules
                .tables
                .entry(module)
                .or_insert_with(|| [".eh_frame", ".eh_frame_hdr"].map(section))
                .clone();
            let (eh_frame_svma, eh_frame) = frames.unzip();
            let (eh_frame_hdr_svma, eh_frame_hdr) = header.unzip();
            // Where there are no tables, as in Go, the unwinder follows frame pointers.
            let tables = ExplicitModuleSectionInfo {
                eh_frame_svma,
                eh_frame,
                eh_frame_hdr_svma,
                eh_frame_hdr,
                ..Default::default()
            };
            space.unwinder.add_module(Module::new(String::new(), mapping.range.clone(), bias, tables));
            space.mappings.push((mapping, module, bias));
        }
        space
    }

    pub fn frame(&self, address: u64) -> Option<Frame> {
        let (_, module, bias) =
            self.mappings.iter().find(|(mapping, ..)| mapping.range.contains(&address))?;
        Some((*module, address.wrapping_sub(*bias)))
    }

    /// From the innermost call. `read` gives a word of the stack.
    pub fn unwind(&mut self, registers: Registers, mut read: impl FnMut(u64) -> Option<u64>) -> Vec<Frame> {
        let Registers { pc, sp, fp, extra } = registers;
        let start = UnwindRegsNative::new(if cfg!(target_arch = "x86_64") { pc } else { extra }, sp, fp);
        let mut read = |address| read(address).ok_or(());
        let mut frames = self.unwinder.iter_frames(pc, start, &mut self.cache, &mut read);
        let addresses: Vec<u64> = std::iter::from_fn(|| frames.next().ok()?)
            .take(MAX_DEPTH)
            .map(FrameAddress::address_for_lookup)
            .collect();
        addresses.into_iter().map_while(|address| self.frame(address)).collect()
    }
}
