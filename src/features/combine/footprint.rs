//! Star style: what each member does to the process that they all share.

use indexmap::IndexMap;

use crate::python::{Effect, EffectKind, Flag, Modules, PythonFile};

/// What importing a member does to the process, itself or through the modules at hand.
pub(super) struct Footprint<'a> {
    pub(super) member: &'a PythonFile,
    /// The effects, keyed by `Effect::identity`, each with the file that has it.
    pub(super) effects: IndexMap<&'a str, (&'a PythonFile, &'a Effect)>,
    pub(super) flags: Vec<(&'a PythonFile, &'a Flag)>,
}

pub(super) fn footprints<'a>(
    members: &[&'a PythonFile],
    modules: &Modules<'a>,
) -> Vec<Footprint<'a>> {
    let imported: Vec<_> = members.iter().map(|it| modules.imported_by(it)).collect();
    let is_member = |file: &PythonFile| members.iter().any(|member| member.module == file.module);
    let matters = |file: &PythonFile, effect: &Effect| match &effect.kind {
        // A variable that only the member's own tests read is no one else's concern.
        EffectKind::Environment(Some(name)) if file.quotes_in_a_class(name) => imported
            .iter()
            .flatten()
            .any(|other| other.module != file.module && other.text.contains(name)),
        EffectKind::Environment(_) => true,
        // Libraries register and patch things as they load, and are written to be loaded together.
        EffectKind::Assignment | EffectKind::Call => is_member(file),
    };
    let footprint = |files: &Vec<&'a PythonFile>| {
        let mut effects = IndexMap::new();
        let mut flags = Vec::new();
        for &file in files {
            for effect in file.effects.iter().filter(|it| matters(file, it)) {
                effects.insert(effect.identity.as_str(), (file, effect));
            }
            flags.extend(file.flags.iter().map(|flag| (file, flag)));
        }
        Footprint {
            member: files[0],
            effects,
            flags,
        }
    };
    imported.iter().map(footprint).collect()
}

impl<'a> Footprint<'a> {
    /// Pairs each flag of this member with each definition of it in another file of `earlier`.
    pub(super) fn flags_repeating(&self, earlier: &Self) -> Vec<[(&'a PythonFile, &'a Flag); 2]> {
        let mut pairs = Vec::new();
        for &(file, flag) in &self.flags {
            for &(other_file, other) in &earlier.flags {
                if flag.name == other.name && file.module != other_file.module {
                    pairs.push([(file, flag), (other_file, other)]);
                }
            }
        }
        pairs
    }
}
