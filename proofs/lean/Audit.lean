import Lean

/-! Checks that proofs have no gap and no axiom beyond Lean's standard three. -/

open Lean

namespace Audit

def standardAxioms : List Name := [``propext, ``Classical.choice, ``Quot.sound]

/-- The axioms that `roots` rest on, each with the first root that needs it. -/
def axiomsOf (env : Environment) (roots : Array Name) : Array (Name × Name) := Id.run do
  let mut seen : NameHashSet := {}
  let mut found := #[]
  for root in roots do
    let mut todo := #[root]
    while !todo.isEmpty do
      let name := todo.back!
      todo := todo.pop
      if seen.contains name then continue
      seen := seen.insert name
      let some info := env.find? name | continue
      if info matches .axiomInfo _ then found := found.push (name, root)
      todo := todo ++ info.getUsedConstantsAsSet.toArray
  return found

/-- Why `roots` are not fully proved, if they are not. `sorry` and `native_decide` are axioms. -/
def faultOf (env : Environment) (roots : Array Name) : Option String := do
  let (name, root) ← (axiomsOf env roots).find? fun (name, _) => !standardAxioms.contains name
  if name == ``sorryAx then s!"{root} has a gap (sorry)"
  else s!"{root} rests on the axiom {name}, which is not one of Lean's standard three"

/-- Check every declaration of every file under `SoftDeep/`. -/
def library : IO UInt32 := do
  let files := (← System.FilePath.walkDir "SoftDeep").filter (·.extension == some "lean")
  let modules := files.map fun file => (file.withExtension "").components.foldl .str .anonymous
  let env ← importModules (modules.map ({ module := · })) {}
  let names := modules.flatMap fun module =>
    env.header.moduleData[(env.getModuleIdx? module).get!]!.constNames
  if let some fault := faultOf env names then
    IO.eprintln fault
    return 1
  -- An `example` leaves no declaration behind.
  for file in files do
    let text ← IO.FS.readFile file
    if text.contains "native_decide" || text.contains "+native" then
      IO.eprintln s!"{file} trusts the compiler (native_decide)"
      return 1
  IO.println s!"{names.size} declarations in {files.size} files: no gap, and no new axiom"
  return 0

end Audit
