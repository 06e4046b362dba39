import SoftDeep.Constructions.Gbm
import SoftDeep.Upper.Paper

/-! Two of Kiwaki's remarks on gBM(L). -/

namespace SoftDeep

open Lean.Grind Constructions

variable {K : Type} [OrderedField K]

/-- In the order `v`, `L - 1`, …, `0`, a link to the unit `d` places on has a size in proportion to
`2 ^ -d`. -/
theorem decay {L k d : Nat} (step : 0 < d) :
    (d ≤ L → (softdeep L : Machine K).visibleWeight (L - d) 0 * 2 ^ d = 2 ^ L)
    ∧ (d ≤ k → k < L → (softdeep L : Machine K).hiddenWeight k (k - d) * 2 ^ d = -(2 ^ k) ^ 2) := by
  have powers {n} (le : d ≤ n) : (2 : K) ^ (n - d) * 2 ^ d = 2 ^ n := by
    rw [← Semiring.pow_add, Nat.sub_add_cancel le]
  refine ⟨fun le => ?_, fun le lt => ?_⟩
  · rw [softdeep_visibleWeight (by omega), powers le]
  · rw [softdeep_hiddenWeight lt (by omega), Ring.neg_mul, Semiring.mul_assoc, powers le,
      Semiring.pow_two]

/-- gBM(L) with each visible weight repeated for `visible` units. -/
def replicatedSoftdeep (visible L : Nat) : Machine K :=
  { softdeep L with visible, visibleWeight :=
    fun k _ => (softdeep L : Machine K).visibleWeight k 0 }

/-- That machine sees only the sum of its visible units, and has `2 ^ L` regions. -/
theorem replicated (visible L : Nat) (some : 0 < visible) :
    (∀ (v : Point K) h, (replicatedSoftdeep visible L).energy v h
      = (softdeep L).energy (fun _ => sum visible v) h)
    ∧ (replicatedSoftdeep visible L).Exactly (space K) (2 ^ L) := by
  have sees (v w : Point K) (total : sum visible v = w 0) (h) :
      (replicatedSoftdeep visible L).energy v h = (softdeep L).energy w h := by
    simp only [Machine.energy, replicatedSoftdeep, softdeep_visible, softdeep_visibleBias,
      ← mul_sum, total, show sum 1 w = w 0 by grind [sum]]
    simp only [sum, AddCommMonoid.zero_add]
  have spread (w : Point K) := sees (fun j => if j = 0 then w 0 else 0) w
    (sum_single some (by grind))
  have same {g h} : (replicatedSoftdeep visible L : Machine K).SamePiece g h
      ↔ (softdeep L : Machine K).SamePiece g h :=
    ⟨fun same w => by rw [← spread, ← spread, same],
      fun same v => by rw [sees v (fun _ => _) rfl, sees v (fun _ => _) rfl, same]⟩
  obtain ⟨states, length, each, differ⟩ :=
    softdeep_atLeast (L := L) (D := space K) fun _ _ _ => trivial
  refine ⟨fun v => sees v _ rfl, ⟨states, length, fun h mem => ?_, by simpa only [same]⟩, ?_⟩
  · obtain ⟨w, -, wins⟩ := each h mem
    exact ⟨_, trivial, fun g => by rw [same, spread w, spread w]; exact wins g⟩
  · simpa [replicatedSoftdeep] using proposition4 (replicatedSoftdeep visible L) (space K)

example : (softdeep 4 : Machine Rat).hiddenWeight 3 1 * 2 ^ 2 = -(2 ^ 3) ^ 2 :=
  (decay (k := 3) (d := 2) (by decide)).2 (by decide) (by decide)
example : (replicatedSoftdeep 3 4).Exactly (space Rat) 16 := (replicated 3 4 (by decide)).2

end SoftDeep
