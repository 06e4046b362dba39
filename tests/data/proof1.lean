import SoftDeep.Upper.Parts
import SoftDeep.Witness

/-! Written by `softdeep prove`. To check it again, run `softdeep check` on this file. -/

open SoftDeep
set_option maxRecDepth 100000
set_option maxHeartbeats 0

/-- Hidden units are numbered from 0, layer after layer, and each has a row of weights. -/
def weights : Weights where
  visibleBias := [0]
  hiddenBias := [11, -3, 13, -5]
  visibleWeight := [[5], [-1], [11], [4]]
  hiddenWeight := [[], [0], [-16, -9], [-5, 15, 0]]

/-- For each region, its hidden state and a point in it, as numerators and a denominator. -/
noncomputable def witnesses : List Witness := [
  ⟨[0, 1, 0, 0], [-4], 1⟩, ⟨[0, 0, 0, 0], [-8], 3⟩, ⟨[0, 1, 0, 1], [-13], 6⟩,
  ⟨[1, 0, 0, 0], [-4], 3⟩, ⟨[1, 1, 0, 1], [-1], 3⟩, ⟨[0, 0, 1, 0], [1], 3⟩,
  ⟨[0, 1, 1, 1], [13], 12⟩, ⟨[1, 0, 1, 0], [23], 12⟩, ⟨[1, 1, 1, 1], [8], 3⟩,
  ⟨[1, 0, 1, 1], [4], 1⟩]

/-- Over any ordered field, such as the reals, no weights give this architecture more regions than
the first number, and `weights` gives it at least the second. -/
theorem regions (K : Type) [OrderedField K] :
    (sdbm 1 [2, 2]).AtMost (space K) 10
      ∧ (weights.machine K).Fits (sdbm 1 [2, 2])
      ∧ (weights.machine K).AtLeast (space K) 10 :=
  ⟨atMost_of_parts [.chain ⟨[0], []⟩ [⟨[0, 1], []⟩, ⟨[2, 3], []⟩]] (by decide +kernel),
   Weights.fits (by decide +kernel),
   Weights.atLeast witnesses (by decide +kernel) (by decide +kernel)⟩
