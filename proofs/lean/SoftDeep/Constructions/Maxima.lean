import SoftDeep.Constructions.Dbm
import SoftDeep.Constructions.Rbm
import SoftDeep.Upper.Paper

/-!
# The maxima on space and in the box

Each holds for all sizes. A construction gives the lower half, and `Upper/Paper.lean` the upper one.
-/

namespace SoftDeep

open Constructions

variable {K : Type} [OrderedField K]

/-- **Theorem 5.** The most regions of an RBM is `C(N₁, 0) + … + C(N₁, N₀)`. -/
theorem theorem5 (visible hidden : Nat) :
    (rbm visible hidden).Maximum (space K) (chambers hidden visible) :=
  ⟨theorem5_upper _ _ _, _, generalPositionRbm_fits _ _, generalPositionRbm_atLeast _ _⟩

/-- **Proposition 6.** A DBM can have as many regions as the best RBM on its first layer. -/
theorem proposition6 (visible first : Nat) (above : List Nat) :
    (dbm visible (first :: above)).Reaches (space K) (chambers first visible) :=
  reaches_of_within (rbm_within_dbm _ _ _) (theorem5 _ _).2

/-- Theorem 7's bound is attained once the second layer has `N₁ - N₀` units. -/
theorem dbm_attains (visible first second : Nat) (above : List Nat) (some : 0 < visible)
    (enough : first ≤ visible + second) :
    (dbm visible (first :: second :: above)).Maximum (space K) (2 ^ first) :=
  ⟨theorem7 _ _ _ _, dbm_reaches some enough above⟩

/-- **Lemma 10.** Algorithm 1's gBM(L) has `2 ^ L` regions. -/
theorem lemma10 (L : Nat) : (softdeep L).Exactly (space K) (2 ^ L) :=
  ⟨softdeep_atLeast fun _ _ _ => trivial, by simpa using proposition4 (softdeep L) (space K)⟩

/-- An sDBM with `N` hidden units can have `2 ^ N` regions just when no layer is wider than the
visible one. -/
theorem width (visible : Nat) (layers : List Nat) :
    (sdbm visible layers).Reaches (space K) (2 ^ layers.sum) ↔ ∀ size ∈ layers, size ≤ visible :=
  ⟨width_only_if _ _ _, fun narrow => ⟨_, bundle_fits _ _, bundle_atLeast narrow⟩⟩

/-- **Theorem 11.** The most regions of an sDBM with `L` hidden layers of `M ≤ N₀` units is
`2 ^ (M * L)`. -/
theorem theorem11 (visible M L : Nat) (narrow : M ≤ visible) :
    (sdbm visible (List.replicate L M)).Maximum (space K) (2 ^ (M * L)) := by
  rw [show M * L = (List.replicate L M).sum by simp [Nat.mul_comm]]
  exact ⟨fun m fits => (fits.hidden ▸ proposition4 m _ :), (width _ _).2 (by grind)⟩

/-! ## The box -/

/-- A machine has no more regions in any domain than it has on space. -/
theorem atMost_of_space (m : Machine K) (D : Domain K) (n : Nat) (few : m.AtMost (space K) n) :
    m.AtMost D n :=
  fun k many => few k (atLeast_space many)

/-- Every architecture has the same maximum in the box as on space. -/
theorem box_maxima (a : Architecture) (n : Nat) : a.Maximum (box K) n ↔ a.Maximum (space K) n :=
  ⟨fun ⟨few, m, fits, many⟩ =>
    ⟨fun m fits k many => (reaches_box ⟨m, fits, many⟩).elim fun m both => few m both.1 k both.2,
      m, fits, atLeast_space many⟩,
    fun ⟨few, many⟩ => ⟨fun m fits => atMost_of_space m _ _ (few m fits), reaches_box many⟩⟩

theorem theorem5_box (visible hidden : Nat) :
    (rbm visible hidden).Maximum (box K) (chambers hidden visible) :=
  (box_maxima _ _).2 (theorem5 _ _)

theorem proposition6_box (visible first : Nat) (above : List Nat) :
    (dbm visible (first :: above)).Reaches (box K) (chambers first visible) :=
  reaches_box (proposition6 _ _ _)

theorem lemma10_box (L : Nat) : (rescaledSoftdeep L).Exactly (box K) (2 ^ L) :=
  ⟨rescaledSoftdeep_atLeast, by
    simpa [rescaledSoftdeep, substituted] using proposition4 (rescaledSoftdeep L) (box K)⟩

theorem theorem11_box (visible M L : Nat) (narrow : M ≤ visible) :
    (sdbm visible (List.replicate L M)).Maximum (box K) (2 ^ (M * L)) :=
  (box_maxima _ _).2 (theorem11 _ _ _ narrow)

example : (rbm 2 4).Maximum (space Rat) 11 := theorem5 2 4
example : (dbm 2 [4, 1, 1]).Reaches (space Rat) 11 := proposition6 2 4 [1, 1]
example : (dbm 2 [5, 3, 7]).Maximum (space Rat) 32 := dbm_attains 2 5 3 [7] (by decide) (by decide)
example : (softdeep 4).Exactly (space Rat) 16 := lemma10 4
example : (sdbm 2 [2, 2, 1]).Reaches (space Rat) 32 := (width 2 [2, 2, 1]).2 (by decide)
example : (sdbm 3 [2, 2, 2]).Maximum (space Rat) 64 := theorem11 3 2 3 (by decide)
example : (softdeep 4).AtMost (cube Rat) 16 := atMost_of_space _ _ _ (lemma10 4).2
example : (dbm 1 [3, 2]).Maximum (box Rat) 8 :=
  (box_maxima _ _).2 (dbm_attains 1 3 2 [] (by decide) (by decide))
example : (rbm 2 4).Maximum (box Rat) 11 := theorem5_box 2 4
example : (dbm 2 [4, 1]).Reaches (box Rat) 11 := proposition6_box 2 4 [1]
example : (rescaledSoftdeep 4).Exactly (box Rat) 16 := lemma10_box 4
example : (sdbm 2 [2, 2]).Maximum (box Rat) 16 := theorem11_box 2 2 2 (by decide)

end SoftDeep
