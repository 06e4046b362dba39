import SoftDeep.Constructions.Patterns

/-! RBMs with the most regions: in general position on space, and copying on the cube. -/

namespace SoftDeep

open Lean.Grind

attribute [local instance] Semiring.natCast

variable {K : Type} [OrderedField K]

/-- Hidden unit `t - 1` has the weights `1, t, …, t ^ (d - 1)` and the bias `t ^ d`. -/
def generalPositionRbm (d n : Nat) : Machine K where
  visible := d
  hidden := n
  visibleBias _ := 0
  hiddenBias i := (i + 1 : K) ^ d
  visibleWeight i j := (i + 1 : K) ^ j
  hiddenWeight _ _ := 0

/-- On the cube, hidden unit `i` is best as a copy of visible unit `i`. -/
def copyingRbm (d n : Nat) : Machine K where
  visible := d
  hidden := n
  visibleBias _ := 0
  hiddenBias _ := -1
  visibleWeight i j := if j = i then 2 else 0
  hiddenWeight _ _ := 0

namespace Constructions

variable {d n : Nat} {f : K → K}

/-- In an RBM, the signs of the inputs give a state that is lower than all others. -/
theorem hasRegion_of_signs {m : Machine K} {D : Domain K} {v : Point K} {h : State} (mem : D v)
    (unlinked : ∀ i j, m.hiddenWeight i j = 0)
    (signs : ∀ i < m.hidden,
      let x := m.hiddenBias i + sum m.visible fun j => m.visibleWeight i j * v j
      if h i then 0 < x else x < 0) : HasRegion m D m.hidden h := by
  refine hasRegion_of_lowest mem fun g differ => ?_
  obtain ⟨i, hi, ne⟩ : ∃ i < m.hidden, g i ≠ h i := by grind [SameBelow]
  have alone (g i) :
      input m v g i = m.hiddenBias i + sum m.visible fun j => m.visibleWeight i j * v j := by
    rw [input, sum_eq_zero (n := i) (by grind)]; grind
  have := sum_lt_sum (f := fun i => if g i then input m v g i else 0)
    (g := fun i => if h i then input m v h i else 0)
    (fun i hi => by have := signs i hi; grind) hi
    (by have := signs i hi; cases hg : g i <;> grind)
  rw [energy_eq, energy_eq]; grind

/-- `f` is a polynomial of degree `d` whose leading coefficient is 1. -/
def Monic (d : Nat) (f : K → K) : Prop :=
  ∃ v : Point K, ∀ t, f t = t ^ d + sum d fun j => t ^ j * v j

theorem monic_pow (d : Nat) : Monic d fun t : K => t ^ d :=
  ⟨fun _ => 0, fun t => by rw [sum_eq_zero (by grind)]; grind⟩

theorem Monic.mul_root (monic : Monic d f) (r : K) : Monic (d + 1) fun t => (t - r) * f t := by
  obtain ⟨v, hv⟩ := monic
  refine ⟨fun j => (if j = 0 then 0 else v (j - 1)) - r * (if j = d then 1 else v j), fun t => ?_⟩
  have shift (d : Nat) : sum (d + 1) (fun j => t ^ j * if j = 0 then 0 else v (j - 1))
      = t * sum d fun j => t ^ j * v j := by
    induction d with
    | zero => grind [sum]
    | succ d ih => rw [sum_succ, ih, sum_succ]; grind
  have top : sum (d + 1) (fun j => t ^ j * if j = d then 1 else v j) = f t := by
    rw [hv, sum_succ, sum_congr (g := fun j => t ^ j * v j) (by grind)]; grind
  rw [sum_congr (g := fun j => t ^ j * (if j = 0 then 0 else v (j - 1))
    - r * (t ^ j * if j = d then 1 else v j)) (by grind), sum_sub, ← mul_sum, shift, top]
  grind

/-- Monic polynomials of degree `d` take so many patterns of signs at `1, …, n`. -/
theorem sign_patterns (K : Type) [OrderedField K] (n d : Nat) :
    ∃ all : List State, all.length = chambers n d ∧ (all.Pairwise fun g h => ¬ SameBelow n g h)
      ∧ ∀ h ∈ all, (∀ i, n ≤ i → h i = true) ∧ ∃ f : K → K, Monic d f
        ∧ ∀ i : Nat, if h i then 0 < f (i + 1) else f (i + 1) < 0 := by
  have positive (d) : ∃ f : K → K, Monic d f ∧ ∀ i : Nat, 0 < f (i + 1) := by
    refine ⟨_, monic_pow d, fun i => ?_⟩
    have := OrderedRing.natCast_nonneg (R := K) (a := i)
    induction d with
    | zero => grind
    | succ d ih => rw [Semiring.pow_succ]; exact OrderedRing.mul_pos ih (by grind)
  induction n generalizing d with
  | zero => exact ⟨[fun _ => true], by simp, by simp, by simpa using positive d⟩
  | succ n ih =>
    cases d with
    | zero => exact ⟨[fun _ => true], rfl, by simp, by simpa using positive 0⟩
    | succ d =>
      obtain ⟨on, onLength, onDiffer, onSigns⟩ := ih (d + 1)
      obtain ⟨off, offLength, offDiffer, offSigns⟩ := ih d
      -- A new root just after the last unit turns all the units around.
      refine ⟨on ++ off.map fun h i => if i ≤ n then !h i else true, ?_, ?_, ?_⟩
      · simp [chambers_succ_succ, *]
      · refine List.pairwise_append.2
          ⟨onDiffer.imp fun ne same => ne fun i hi => same i (by omega), offDiffer.map _ ?_, ?_⟩
        · exact fun g h ne same => ne fun i hi => by
            simpa [Nat.le_of_lt hi] using same i (by omega)
        · simp only [List.mem_map]
          rintro g hg _ ⟨h, hh, rfl⟩ same
          simpa [(onSigns g hg).1 n, (offSigns h hh).1 n] using same n (by omega)
      · simp only [List.mem_append, List.mem_map]
        rintro g (hg | ⟨h, hh, rfl⟩)
        · exact ⟨fun i hi => (onSigns g hg).1 i (by omega), (onSigns g hg).2⟩
        · obtain ⟨after, f, monic, signs⟩ := offSigns h hh
          refine ⟨by grind, _, monic.mul_root (n + 3 / 2), fun i => ?_⟩
          have sign := signs i
          by_cases le : i ≤ n
          · have := OrderedRing.natCast_le_natCast_of_le (R := K) i n le
            have neg : (i + 1 - (n + 3 / 2) : K) < 0 := by grind
            cases hi : h i <;> simp [hi, le] at sign ⊢
            · exact OrderedRing.mul_pos_of_neg_of_neg neg sign
            · exact OrderedRing.mul_neg_of_neg_of_pos neg sign
          · have := OrderedRing.natCast_le_natCast_of_le (R := K) (n + 1) i (by omega)
            rw [Semiring.natCast_succ] at this
            simp [after i (by omega), le] at sign ⊢
            exact OrderedRing.mul_pos (by grind) sign

end Constructions

open Constructions

theorem generalPositionRbm_fits (d n : Nat) : (generalPositionRbm d n : Machine K).Fits (rbm d n) :=
  ⟨rfl, rfl, by simp [rbm], fun _ _ _ _ _ => rfl⟩

theorem generalPositionRbm_atLeast (d n : Nat) :
    (generalPositionRbm d n).AtLeast (space K) (chambers n d) := by
  obtain ⟨all, length, differ, signs⟩ := sign_patterns K n d
  refine length ▸ atLeast_of_patterns differ fun h hh => ?_
  obtain ⟨-, f, ⟨v, hv⟩, signs⟩ := signs h hh
  exact hasRegion_of_signs (m := generalPositionRbm d n) (v := v) trivial (fun _ _ => rfl)
    fun i _ => by simpa only [hv, generalPositionRbm] using signs i

theorem rbm_reaches_cube (d n : Nat) : (rbm d n).Reaches (cube K) (2 ^ min d n) := by
  refine reaches_of_within (a := rbm d (min d n))
    ⟨rfl, Nat.min_le_right d n, by simp [rbm], by simp [rbm]⟩
    ⟨copyingRbm d (min d n), ⟨rfl, rfl, by simp [rbm], fun _ _ _ _ _ => rfl⟩,
      atLeast_pow fun h => ?_⟩
  refine hasRegion_of_signs (m := copyingRbm d (min d n)) (v := fun j => if h j then 1 else 0)
    (fun j => by grind) (fun _ _ => rfl) fun i hi => ?_
  simp only [copyingRbm] at hi ⊢
  rw [sum_single (k := i) (by omega) (by grind)]
  grind

end SoftDeep
