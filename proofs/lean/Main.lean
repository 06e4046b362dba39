import Audit

/-- With no argument, audit the library. `theorems` also prints its theorems as JSON, and
`theorems FILE.olean` does both for a compiled file. A fault goes to standard error. -/
unsafe def main (arguments : List String) : IO UInt32 := do
  try
    let (env, names) ← if let [_, olean] := arguments then Audit.file olean else Audit.library
    if arguments.isEmpty then IO.println s!"{names.size} declarations: no gap, and no new axiom"
    else IO.println (← Audit.describe env names).compress
    return 0
  catch fault =>
    IO.eprintln fault
    return 1
