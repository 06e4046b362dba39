import SoftDeep.Constructions.Patterns

/-!
Several gBMs side by side. Hidden unit `i` belongs to the gBM of visible unit `axis i`, and is a
binary digit of that gBM's number.
-/

namespace SoftDeep

open Lean.Grind

variable {K : Type} [OrderedField K]

/-- The line that belongs to the number `s`. -/
def tangent (s v : K) : K := -s * v + s * (s - 1) / 2

namespace Constructions

variable {axis : Nat → Nat} {d n c : Nat} {g h : State}

/-- Two to the number of units before `n` that belong to visible unit `c`. -/
def worth (axis : Nat → Nat) (c : Nat) : Nat → K
  | 0 => 1
  | n + 1 => if axis n = c then 2 * worth axis c n else worth axis c n

/-- The number that is spelled by those of the first `n` units that belong to visible unit `c`. -/
def number (axis : Nat → Nat) (c n : Nat) (h : State) : K :=
  sum n fun i => if axis i = c ∧ h i then worth axis c i else 0

/-- A gBM for each of `d` visible units, with `n` hidden units in all. -/
def gbms (d n : Nat) (axis : Nat → Nat) : Machine K where
  visible := d
  hidden := n
  visibleBias _ := 0
  hiddenBias i := worth axis (axis i) i * (1 - worth axis (axis i) i) / 2
  visibleWeight i j := if j = axis i then worth axis j i else 0
  hiddenWeight i j :=
    if axis j = axis i then -(worth axis (axis i) i * worth axis (axis i) j) else 0

theorem number_succ : (number axis c (n + 1) h : K)
    = number axis c n h + if axis n = c ∧ h n then worth axis c n else 0 := rfl

theorem number_range (axis : Nat → Nat) (c n : Nat) (h : State) :
    0 ≤ (number axis c n h : K) ∧ (number axis c n h : K) ≤ worth axis c n - 1 := by
  induction n with
  | zero => grind [number, worth, sum]
  | succ n ih => rw [number_succ, worth]; grind

theorem number_congr (same : SameBelow n g h) : (number axis c n g : K) = number axis c n h :=
  sum_congr fun i hi => by rw [same i hi]

/-- Each digit outweighs all those before it, so the numbers determine the state. -/
theorem sameBelow_of_number
    (equal : ∀ i < n, (number axis (axis i) n g : K) = number axis (axis i) n h) :
    SameBelow n g h := by
  induction n with
  | zero => simp [SameBelow]
  | succ n ih =>
    simp only [number_succ] at equal
    have last : g n = h n := by
      have := equal n (by omega)
      have := number_range (K := K) axis (axis n) n g
      have := number_range (K := K) axis (axis n) n h
      cases hg : g n <;> cases hh : h n <;> grind
    have := ih fun i hi => by have := equal i (by omega); grind
    grind [SameBelow]

theorem gbms_input {i : Nat} (lt : axis i < d) (v : Point K) (h : State) :
    input (gbms d n axis) v h i = worth axis (axis i) i
      * ((1 - worth axis (axis i) i) / 2 + v (axis i) - number axis (axis i) i h) := by
  have links : sum i (fun j => if h j then (gbms d n axis : Machine K).hiddenWeight i j else 0)
      = -worth axis (axis i) i * number axis (axis i) i h := by
    rw [number, mul_sum]; exact sum_congr fun j _ => by grind [gbms]
  rw [input, links, sum_single (n := (gbms d n axis).visible) lt (by grind [gbms])]
  grind [gbms]

theorem gbms_energy_eq (v : Point K) (h : State) : (gbms d n axis).energy v h
    = - sum n fun i => if h i then input (gbms d n axis) v h i else 0 := by
  rw [energy_eq, sum_eq_zero (by grind [gbms])]
  show _ - sum n _ = _
  grind

theorem gbms_energy (lt : ∀ i < n, axis i < d) (v : Point K) (h : State) :
    (gbms d n axis).energy v h = sum d fun c => tangent (number axis c n h) (v c) := by
  rw [gbms_energy_eq, sum_congr fun i hi => by rw [gbms_input (lt i hi)]]
  induction n with
  | zero => rw [sum_eq_zero (n := d) (by grind [tangent, number, sum])]; grind [sum]
  | succ n ih =>
    have ih := ih (by grind)
    have step := sum_single (K := K) (lt n (by omega))
      (f := fun c => tangent (number axis c (n + 1) h) (v c) - tangent (number axis c n h) (v c))
      (by grind [number_succ])
    rw [sum_sub, ← ih, number_succ] at step
    rw [sum_succ]
    cases hn : h n <;> simp only [hn, tangent] at step ⊢ <;> grind

/-- The point where the lines of `h` touch their parabolas. -/
def touching (axis : Nat → Nat) (n : Nat) (h : State) : Point K :=
  fun c => number axis c n h - 1 / 2

theorem gbms_lowest (lt : ∀ i < n, axis i < d) (differ : ¬ SameBelow n g h) :
    (gbms d n axis : Machine K).energy (touching axis n h) h
      < (gbms d n axis).energy (touching axis n h) g := by
  have gap (s t : K) : tangent s (t - 1 / 2) = tangent t (t - 1 / 2) + (s - t) ^ 2 / 2 := by
    grind [tangent]
  obtain ⟨i, hi, ne⟩ : ∃ i < n, (number axis (axis i) n g : K) ≠ number axis (axis i) n h := by
    have := mt (sameBelow_of_number (K := K) (axis := axis)) differ
    grind
  simp only [gbms_energy lt, touching]
  refine sum_lt_sum (fun c _ => ?_) (lt i hi) ?_
  · rw [gap (number axis c n g)]
    have := OrderedRing.sq_nonneg (a := (number axis c n g : K) - number axis c n h)
    grind
  · rw [gap (number axis (axis i) n g)]
    have := OrderedRing.sq_pos (a := (number axis (axis i) n g : K) - number axis (axis i) n h)
      (by grind)
    grind

theorem gbms_atLeast {D : Domain K} (lt : ∀ i < n, axis i < d) (mem : ∀ h, D (touching axis n h)) :
    (gbms d n axis : Machine K).AtLeast D (2 ^ n) :=
  atLeast_pow fun h => hasRegion_of_lowest (m := gbms d n axis) (mem h) fun _ => gbms_lowest lt

/-! ## Layers that are no wider than the visible one -/

/-- The place of hidden unit `i` within its layer. -/
def placeOf : List Nat → Nat → Nat
  | [], i => i
  | size :: above, i => if i < size then i else placeOf above (i - size)

theorem placeOf_lt {layers : List Nat} (narrow : ∀ size ∈ layers, size ≤ d) :
    ∀ i < layers.sum, placeOf layers i < d := by
  induction layers with
  | nil => simp
  | cons size above ih => have := narrow size (by simp); grind [placeOf]

theorem one_le_layerOf (layers : List Nat) (i : Nat) : 1 ≤ layerOf layers i := by
  cases layers <;> grind [layerOf]

theorem eq_of_placeOf {layers : List Nat} {i j : Nat} (layer : layerOf layers i = layerOf layers j)
    (place : placeOf layers i = placeOf layers j) : i = j := by
  induction layers generalizing i j with
  | nil => exact place
  | cons size above ih =>
    have := @ih (i - size) (j - size)
    have := one_le_layerOf above (i - size)
    have := one_le_layerOf above (j - size)
    grind [layerOf, placeOf]

end Constructions

open Constructions

/-- Theorem 11's sDBM. Visible unit `c` and unit `c` of each hidden layer make up a gBM. -/
def bundle (visible : Nat) (layers : List Nat) : Machine K :=
  gbms visible layers.sum (placeOf layers)

theorem bundle_fits (d : Nat) (layers : List Nat) :
    (bundle d layers : Machine K).Fits (sdbm d layers) :=
  ⟨rfl, rfl, by simp [sdbm], fun i _ j lt no => by
    have := @eq_of_placeOf layers i j
    grind [bundle, gbms, sdbm]⟩

theorem bundle_atLeast {d : Nat} {layers : List Nat} (narrow : ∀ size ∈ layers, size ≤ d) :
    (bundle d layers).AtLeast (space K) (2 ^ layers.sum) :=
  gbms_atLeast (placeOf_lt narrow) fun _ => trivial

end SoftDeep
