import SoftDeep.Constructions.Gbm

/-! A gBM in a mixed radix: the number of units that are on in a layer is one digit of `s`. -/

namespace SoftDeep

open Lean.Grind Constructions

attribute [local instance] Semiring.natCast

variable {K : Type} [OrderedField K]

/-- What hidden unit `i` adds to `s`: the product of `size + 1` over the layers below its own. -/
def placeValue : List Nat → Nat → K
  | [], _ => 1
  | size :: above, i => if i < size then 1 else (size + 1) * placeValue above (i - size)

/-- An sDBM with one visible unit. Within a layer, each unit costs more than those before it. -/
def countingSdbm (layers : List Nat) : Machine K :=
  let a : Nat → K := placeValue layers
  { visible := 1
    hidden := layers.sum
    visibleBias := fun _ => 0
    hiddenBias := fun i => a i * (1 - a i) / 2
      - sum i fun j => if layerOf layers i = layerOf layers j then a i * a j else 0
    visibleWeight := fun i _ => a i
    hiddenWeight := fun i j => if layerOf layers i = layerOf layers j then 0 else -(a i * a j) }

namespace Constructions

variable {layers : List Nat} {n : Nat} {h : State}

/-- The number that the first `n` units spell. -/
def spelled (layers : List Nat) (n : Nat) (h : State) : K :=
  sum n fun i => if h i then placeValue layers i else 0

/-- The cost of the units that are on while an earlier one of their layer is off. -/
def skipped (layers : List Nat) (n : Nat) (h : State) : K :=
  sum n fun i => sum i fun j =>
    if h i ∧ ¬ h j ∧ layerOf layers i = layerOf layers j
    then placeValue layers i * placeValue layers j else 0

theorem placeValue_nonneg (layers : List Nat) (i : Nat) : 0 ≤ (placeValue layers i : K) := by
  induction layers generalizing i with
  | nil => grind [placeValue]
  | cons size above ih =>
    have := OrderedRing.natCast_nonneg (R := K) (a := size)
    rw [placeValue]; split
    · grind
    · exact OrderedRing.mul_nonneg (by grind) (ih _)

theorem skipped_nonneg (layers : List Nat) (n : Nat) (h : State) : 0 ≤ (skipped layers n h : K) :=
  sum_nonneg fun _ _ => sum_nonneg fun _ _ => by
    split
    · exact OrderedRing.mul_nonneg (placeValue_nonneg ..) (placeValue_nonneg ..)
    · exact Std.le_refl _

theorem countingSdbm_energy (v : Point K) (h : State) : (countingSdbm layers).energy v h
    = tangent (spelled layers layers.sum h) (v 0) + skipped layers layers.sum h := by
  rw [energy_eq, sum_eq_zero (by grind [countingSdbm])]
  show _ - sum layers.sum _ = _
  induction layers.sum with
  | zero => simp only [spelled, skipped, sum, tangent]; grind
  | succ n ih =>
    simp only [spelled, skipped, sum_succ] at ih ⊢
    cases on : h n
    · rw [sum_eq_zero (n := n) (f := fun j => if false = true ∧ _ then _ else _) (by simp)]
      simp only [Bool.false_eq_true, if_false, Semiring.add_zero, ih]
    · have links :
        sum n (fun j => if h j then (countingSdbm layers : Machine K).hiddenWeight n j else 0)
          = sum n (fun j => if layerOf layers n = layerOf layers j
              then placeValue layers n * placeValue layers j else 0)
            - placeValue layers n * sum n (fun j => if h j then placeValue layers j else 0)
            - sum n fun j => if true = true ∧ ¬ h j ∧ layerOf layers n = layerOf layers j
              then placeValue layers n * placeValue layers j else 0 := by
        rw [mul_sum, ← sum_sub, ← sum_sub]
        exact sum_congr fun j _ => by simp only [countingSdbm]; grind
      rw [if_pos rfl, if_pos rfl, input, links]
      clear links
      simp only [countingSdbm, tangent, sum] at ih ⊢
      grind

/-- The state that spells `s` with the first units of each layer. -/
def spelling : List Nat → Nat → State
  | [], _, _ => false
  | size :: above, s, i =>
    if i < size then i < s % (size + 1) else spelling above (s / (size + 1)) (i - size)

theorem spelling_prefix {s i j : Nat} (lt : j < i) (same : layerOf layers i = layerOf layers j)
    (on : spelling layers s i) : spelling layers s j := by
  induction layers generalizing s i j with
  | nil => exact on
  | cons size above ih =>
    have := @ih (s / (size + 1)) (i - size) (j - size)
    have := one_le_layerOf above (i - size)
    simp only [spelling, layerOf] at *
    generalize s % (size + 1) = digit at *
    grind

theorem spelled_spelling {s : Nat} (lt : s < (layers.map (· + 1)).prod) :
    (spelled layers layers.sum (spelling layers s) : K) = s := by
  induction layers generalizing s with
  | nil =>
    obtain rfl : s = 0 := by simpa using lt
    exact Semiring.natCast_zero.symm
  | cons size above ih =>
    have rest := ih (Nat.div_lt_of_lt_mul (n := size + 1) (m := s) (by simpa using lt))
    have digit : s % (size + 1) < size + 1 := Nat.mod_lt s (Nat.succ_pos size)
    have ones (k : Nat) : sum k (fun _ => (1 : K)) = k := by
      induction k <;> simp [sum, Semiring.natCast_zero, Semiring.natCast_succ, *]
    conv => rhs; rw [← Nat.mod_add_div s (size + 1), Semiring.natCast_add, Semiring.natCast_mul,
      Semiring.natCast_succ, ← rest, spelled, mul_sum, ← ones]
    rw [spelled, List.sum_cons, sum_split]
    congr 1
    · rw [sum_of_zero_tail (n := s % (size + 1)) (by omega) fun i low high => by
        simp [spelling, high, Nat.not_lt.2 low]]
      exact sum_congr fun i hi => by simp [spelling, placeValue, hi, show i < size by omega]
    · refine sum_congr fun i _ => ?_
      simp only [spelling, placeValue, show ¬ size + i < size by omega, if_false,
        Nat.add_sub_cancel_left]
      split <;> simp [Semiring.mul_zero]

end Constructions

/-- An sDBM with one visible unit can have `(N₁ + 1) * (N₂ + 1) * …` regions. -/
theorem mixed_radix (layers : List Nat) :
    (sdbm 1 layers).Reaches (space K) (layers.map (· + 1)).prod := by
  have line {s} (mem : s ∈ List.range (layers.map (· + 1)).prod) (v : Point K) :
      (countingSdbm layers).energy v (spelling layers s) = tangent (s : K) (v 0) := by
    rw [countingSdbm_energy, spelled_spelling (List.mem_range.1 mem), skipped,
      sum_eq_zero fun i _ => sum_eq_zero fun j lt =>
        if_neg fun ⟨on, off, same⟩ => off (spelling_prefix lt same on), Semiring.add_zero]
  refine ⟨countingSdbm layers, ⟨rfl, rfl, by simp [sdbm], by simp +contextual [sdbm, countingSdbm]⟩,
    (List.range (layers.map (· + 1)).prod).map (spelling layers), by simp, ?_, ?_⟩
  · simp only [List.mem_map]
    rintro _ ⟨s, mem, rfl⟩
    refine ⟨fun _ => s - 1 / 2, trivial, fun g => ?_⟩
    simp only [Machine.SamePiece, line mem]
    simp only [countingSdbm_energy]
    have nonneg := skipped_nonneg (K := K) layers layers.sum g
    generalize (skipped layers layers.sum g : K) = cost at nonneg
    generalize (spelled layers layers.sum g : K) = t
    generalize (s : K) = s
    clear line mem
    by_cases same : t = s
    · subst same
      exact (Classical.em (cost = 0)).imp (by grind) (by grind)
    · have := OrderedRing.sq_pos (a := t - s) (by grind)
      rw [show tangent t (s - 1 / 2) = tangent s (s - 1 / 2) + (t - s) ^ 2 / 2 by grind [tangent]]
      exact .inr (by grind)
  · refine List.pairwise_map.2 (List.pairwise_lt_range.imp_of_mem fun {s t} hs ht lt same => ?_)
    have zero := same fun _ => 0; have one := same fun _ => 1
    simp only [line hs, line ht, tangent] at zero one
    refine Std.ne_of_lt (OrderedRing.natCast_lt_natCast_of_lt (R := K) s t lt) ?_
    clear line same
    grind

example : (sdbm 1 [3, 2, 1]).Reaches (space Rat) 24 := mixed_radix [3, 2, 1]

end SoftDeep
