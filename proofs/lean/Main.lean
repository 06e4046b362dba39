import Audit

def main : IO UInt32 := do
  Lean.initSearchPath (← Lean.findSysroot)
  Audit.library
