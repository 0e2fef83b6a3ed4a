//! From an address in a module to the functions that it lies in.

use std::collections::HashMap;
use std::ops::Range;
use std::path::Path;

use addr2line::Loader;
use journal::{Function, OsText};
use object::{Object, ObjectSymbol, SymbolKind};

use super::{elf, go};

/// How the name starts of code for which its module has none.
pub const NAMELESS: &str = "[no symbols";
const MAX_NAME: usize = 200;

#[derive(Default)]
pub struct Symbols {
    modules: HashMap<OsText, Module>,
}

struct Module {
    name: String,
    /// By address.
    symbols: Vec<(Range<u64>, String)>,
    debug: Option<Loader>,
    go: Option<go::Table>,
}

impl Module {
    fn load(path: &Path) -> Self {
        let read = |elf: &elf::Elf| {
            let functions = elf
                .symbols()
                .chain(elf.dynamic_symbols())
                .filter(|one| one.kind() == SymbolKind::Text && one.size() > 0);
            let mut symbols: Vec<_> = functions
                .filter_map(|one| {
                    Some((one.address()..one.address() + one.size(), one.name().ok()?.to_owned()))
                })
                .collect();
            // Of several names for one function, the shortest is the one that callers use.
            symbols.sort_by_key(|(range, name)| (range.start, std::cmp::Reverse(name.len())));
            Some((symbols, go::Table::of(elf), elf.has_debug_symbols()))
        };
        let (symbols, go, has_debug) = elf::with(path, read).unwrap_or_default();
        let name =
            path.file_name().map_or("generated code".into(), |name| name.to_string_lossy().into_owned());
        Self { name, symbols, debug: has_debug.then(|| Loader::new(path).ok()).flatten(), go }
    }

    /// With those that were inlined, from the innermost.
    fn with_debug_information(&self, address: u64) -> Vec<Function> {
        let Some(Ok(mut frames)) = self.debug.as_ref().map(|debug| debug.find_frames(address)) else {
            return Vec::new();
        };
        let function = |frame: addr2line::Frame<'_, _>| {
            let place = frame.location.as_ref();
            Some(Function {
                name: frame.function?.demangle().ok()?.into_owned(),
                module: String::new(),
                file: place.and_then(|place| place.file).map(Into::into),
                line: place.and_then(|place| place.line),
            })
        };
        std::iter::from_fn(|| frames.next().ok()?).filter_map(function).collect()
    }

    fn by_symbol(&self, address: u64) -> Option<Function> {
        let before = self.symbols.partition_point(|(range, _)| range.start <= address).checked_sub(1)?;
        let (range, name) = &self.symbols[before];
        // A compiler's copies of a function, such as `parse.part.0`, are still that function.
        let name = if name.starts_with("_ZN") && name.contains("..") {
            name.split(".llvm.").next()?
        } else {
            name.split('.').next()?
        };
        range.contains(&address).then(|| Function {
            name: addr2line::demangle_auto(name.into(), None).into_owned(),
            ..Function::default()
        })
    }
}

impl Symbols {
    /// At least one, from the innermost.
    pub fn functions(&mut self, path: &OsText, address: u64) -> Vec<Function> {
        let module = self.modules.entry(path.clone()).or_insert_with(|| Module::load(path.as_path()));
        let mut functions = module.with_debug_information(address);
        if functions.is_empty() {
            let nameless =
                || Function { name: format!("{NAMELESS} in {}]", module.name), ..Function::default() };
            let in_go = module.go.as_ref().and_then(|table| table.function(address));
            functions.push(in_go.or_else(|| module.by_symbol(address)).unwrap_or_else(nameless));
        }
        for function in &mut functions {
            function.module.clone_from(&module.name);
            function.name.truncate(function.name.floor_char_boundary(MAX_NAME));
        }
        functions
    }
}
