import SoftDeep.Constructions.Box
import SoftDeep.Constructions.Bundle

/-! Algorithm 1, and the tangents of a parabola that it gives (Lemma 9). -/

namespace SoftDeep

open Lean.Grind Constructions

attribute [local instance] Semiring.natCast

variable {K : Type} [OrderedField K]

/-- Algorithm 1, SOFTDEEP: gBM(L). Hidden unit `k` is the paper's unit `k + 1`. -/
def softdeep : Nat → Machine K
  | 0 =>
    { visible := 1, hidden := 0, visibleBias := fun _ => 0, hiddenBias := fun _ => 0
      visibleWeight := fun _ _ => 0, hiddenWeight := fun _ _ => 0 }
  | L + 1 =>
    let m := softdeep L
    let x : K := 2 ^ L
    { m with
      hidden := L + 1
      visibleWeight := fun k j => if k = L then x else m.visibleWeight k j
      hiddenBias := fun k => if k = L then x * (1 - x) / 2 else m.hiddenBias k
      hiddenWeight := fun k l => if k = L then -x * m.visibleWeight l 0 else m.hiddenWeight k l }

/-- gBM(L) with `2 ^ L * v - 1` in place of `v`. -/
def rescaledSoftdeep (L : Nat) : Machine K := substituted (softdeep L) (2 ^ L) (-1)

/-- The parabola of Eq. 18. -/
def parabola (v : K) : K := -(v + 1 / 2) ^ 2 / 2

/-- The state whose units are the binary digits of `s`, the lowest first. -/
def digits (s : Nat) : State := s.testBit

namespace Constructions

variable {L : Nat}

@[simp] theorem softdeep_visible : (softdeep L : Machine K).visible = 1 := by
  induction L <;> simp [softdeep, *]

@[simp] theorem softdeep_hidden : (softdeep L : Machine K).hidden = L := by
  cases L <;> simp [softdeep]

@[simp] theorem softdeep_visibleBias (j : Nat) : (softdeep L : Machine K).visibleBias j = 0 := by
  induction L <;> simp [softdeep, *]

theorem softdeep_visibleWeight {k : Nat} (lt : k < L) (j : Nat) :
    (softdeep L : Machine K).visibleWeight k j = 2 ^ k := by
  induction L <;> grind [softdeep]

theorem softdeep_hiddenBias {k : Nat} (lt : k < L) :
    (softdeep L : Machine K).hiddenBias k = 2 ^ k * (1 - 2 ^ k) / 2 := by
  induction L <;> grind [softdeep]

theorem softdeep_hiddenWeight {k l : Nat} (lt : k < L) (before : l < k) :
    (softdeep L : Machine K).hiddenWeight k l = -(2 ^ k * 2 ^ l) := by
  induction L <;> grind [softdeep, softdeep_visibleWeight]

theorem worth_of_one_axis {axis : Nat → Nat} (zero : ∀ i, axis i = 0) (k : Nat) :
    (worth axis 0 k : K) = 2 ^ k := by
  induction k <;> grind [worth]

theorem softdeep_eq_gbms : (softdeep L : Machine K).energy = (gbms 1 L fun _ => 0).energy := by
  funext v h
  have worth := worth_of_one_axis (K := K) (axis := fun _ => 0) fun _ => rfl
  simp only [Machine.energy, softdeep_visible, softdeep_hidden, softdeep_visibleBias, gbms, worth]
  congr 1
  refine sum_congr fun k hk => ?_
  rw [sum_congr (n := k) fun l hl => by rw [softdeep_hiddenWeight hk hl]]
  simp [softdeep_hiddenBias hk, softdeep_visibleWeight hk, sum, worth]

theorem number_digits (s L : Nat) :
    (number (fun _ => 0) 0 L (digits s) : K) = (s % 2 ^ L : Nat) := by
  induction L with
  | zero => simp [number, Nat.mod_one, Semiring.natCast_zero]
  | succ L ih =>
    have two : ((2 : Nat) : K) = 2 := Semiring.natCast_eq_ofNat 2
    rw [number_succ, ih, worth_of_one_axis fun _ => rfl, Nat.mod_pow_succ, ← Nat.toNat_testBit,
      digits]
    cases s.testBit L <;> simp [Semiring.natCast_add, Semiring.natCast_pow, two, Semiring.add_zero]

theorem softdeep_energy {s : Nat} (lt : s < 2 ^ L) (v : Point K) :
    (softdeep L).energy v (digits s) = tangent (s : K) (v 0) := by
  rw [softdeep_eq_gbms, gbms_energy (by simp), sum_succ, number_digits, Nat.mod_eq_of_lt lt]
  grind [sum]

theorem softdeep_atLeast {D : Domain K}
    (mem : ∀ v : Point K, -1 ≤ v 0 → v 0 ≤ 2 ^ L - 1 → D v) :
    (softdeep L : Machine K).AtLeast D (2 ^ L) := by
  simp only [Machine.AtLeast, Machine.Wins, Machine.SamePiece, softdeep_eq_gbms]
  refine gbms_atLeast (by simp) fun h => ?_
  have := number_range (K := K) (fun _ => 0) 0 L h
  rw [worth_of_one_axis fun _ => rfl] at this
  apply mem <;> grind [touching]

theorem rescaledSoftdeep_atLeast : (rescaledSoftdeep L).AtLeast (box K) (2 ^ L) := by
  have := two_pow_pos (K := K) L
  exact substituted_atLeast (by grind) (softdeep_atLeast (by simp only [softdeep_visible]; grind))

end Constructions

/-- **Lemma 9.** Let the first `L` of `M` units spell `s`, and the others be off. Their energy is a
line that touches one parabola at `s - 1/2`, and is above it elsewhere. -/
theorem lemma9 {L M s : Nat} (hL : L ≤ M) (hs : s < 2 ^ L) (v : Point K) :
    (softdeep M).energy v (digits s) = -s * v 0 + s * (s - 1) / 2
    ∧ (softdeep M).energy v (digits s) = parabola (v 0) + (v 0 - (s - 1 / 2)) ^ 2 / 2 := by
  rw [softdeep_energy (Nat.lt_of_lt_of_le hs (Nat.pow_le_pow_right (by omega) hL))]
  simp only [tangent, parabola]
  grind

/-- The states in Lemma 9 are all those of the first `L` units. -/
theorem lemma9_states (L : Nat) (h : State) (off : ∀ i, L ≤ i → h i = false) :
    ∃ s < 2 ^ L, h = digits s := by
  induction L generalizing h with
  | zero => exact ⟨0, by simp, funext fun i => by simp [off, digits]⟩
  | succ L ih =>
    obtain ⟨s, lt, rest⟩ := ih (fun i => h (i + 1)) (by grind)
    refine ⟨2 * s + (h 0).toNat, by have := (h 0).toNat_lt; omega, funext fun i => ?_⟩
    cases i with
    | zero => cases h 0 <;> simp [digits]
    | succ i =>
      rw [congrFun rest i, digits, digits, Nat.testBit_succ]
      have := (h 0).toNat_lt
      congr 1; omega

example (v : Point Rat) : (softdeep 4).energy v (digits 5) = -5 * v 0 + 10 := by
  have := (lemma9 (L := 3) (M := 4) (s := 5) (by decide) (by decide) v).1
  grind

example : ∃ s < 8, (fun i => i == 2) = digits s := lemma9_states 3 _ (by grind)

end SoftDeep
