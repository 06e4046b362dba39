import SoftDeep.FreeEnergy.Reals
import SoftDeep.Constructions.Gbm

/-!
# Theorem 2, as corrected

The hard minimum brackets the free energy. The paper takes a lowest state for `best`, whose energy
is F̂. One exists, and the bounds hold for every other state too.
-/

namespace SoftDeep

open Lean.Grind Constructions FreeEnergy

variable {K : Type} [OrderedField K]

/-- At every point, some state is lowest. -/
theorem exists_isLowest (m : Machine K) (v : Point K) : ∃ best, m.IsLowest v best :=
  exists_least m.hidden _ fun _ _ => energy_of_sameBelow

namespace FreeEnergy

variable {n k : Nat} {μ : Nat → K} {f : State → K} {m : Machine K} {v : Point K} {a b p : K}

theorem mean_congr {ν : Nat → K} (same : ∀ i < n, μ i = ν i) : mean μ n f = mean ν n f := by
  induction n generalizing f with
  | zero => rfl
  | succ n ih => simp only [mean, ih fun i hi => same i (by omega), same n (by omega)]

theorem mean_toPoint {best : State} {c : K} (at_ : ∀ h, SameBelow n h best → f h = c) :
    mean best.toPoint n f = c := by
  induction n generalizing f with
  | zero => exact at_ _ (by simp [SameBelow])
  | succ n ih =>
    have := @ih (fun h => f (h.set n (best n))) fun h same => at_ _ (sameBelow_set.2 ⟨rfl, same⟩)
    cases hn : best n <;> rw [hn] at this <;> simp only [mean, this] <;> grind [State.toPoint]

/-- A mean is affine in each unit's probability. -/
theorem mean_withEntry (p : K) : mean (withEntry μ k p) n f
    = (1 - p) * mean (withEntry μ k 0) n f + p * mean (withEntry μ k 1) n f := by
  induction n generalizing f with
  | zero => simp only [mean]; grind
  | succ n ih =>
    by_cases e : n = k
    · have below (p f) : mean (withEntry μ k p) n f = mean μ n f :=
        mean_congr (by grind [withEntry])
      simp only [mean, below]; grind [withEntry]
    · simp only [mean, ih]; grind [withEntry]

variable [ExpLog K]

theorem gibbs_term (nonneg : 0 ≤ p) (pos : 0 < a) : p * log a - p * log p ≤ a - p := by
  by_cases zero : p = 0
  · subst zero; grind
  · have le :=
      OrderedRing.mul_le_mul_of_nonneg_left (log_le (div_pos pos (b := p) (by grind))) nonneg
    rw [log_div pos (by grind), show p * (a / p - 1) = a - p by grind] at le
    grind

/-- Gibbs's inequality for one unit. -/
theorem gibbs (ha : 0 < a) (hb : 0 < b) (low : 0 ≤ p) (high : p ≤ 1) :
    -log (a + b) ≤ (1 - p) * -log a + p * -log b - entropy p := by
  have total : 0 < a + b := by grind
  have off := gibbs_term (p := 1 - p) (by grind) (div_pos ha total)
  have on := gibbs_term low (div_pos hb total)
  rw [log_div ‹_› total] at off on
  rw [show b / (a + b) = 1 - a / (a + b) by grind] at on
  generalize a / (a + b) = share at off on
  rw [entropy]; grind

theorem gibbs_states (valid : AreProbabilities μ) :
    -log (sumStates n fun h => exp (-f h)) ≤ mean μ n f - sum n fun i => entropy (μ i) := by
  induction n generalizing f with
  | zero => simp only [sumStates, mean, log_exp]; grind [sum]
  | succ n ih =>
    have ⟨low, high⟩ := valid n
    have := OrderedRing.mul_le_mul_of_nonneg_left (@ih fun h => f (h.set n false))
      (c := 1 - μ n) (by grind)
    have := OrderedRing.mul_le_mul_of_nonneg_left (@ih fun h => f (h.set n true)) low
    have pos (b) : 0 < sumStates n fun h => exp (-f (h.set n b)) := sumStates_pos fun _ => exp_pos _
    have := gibbs (pos false) (pos true) low high
    simp only [sumStates, mean, sum_succ]
    grind

theorem meanField_toPoint (best : State) : m.meanField v best.toPoint = m.energy v best := by
  rw [Machine.meanField, mean_toPoint fun _ => energy_of_sameBelow, sum_eq_zero]
  · grind
  · intro i _
    have := log_one (K := K)
    have : (1 : K) - 0 = 1 := by grind
    cases hi : best i <;> simp [State.toPoint, entropy, hi] <;> grind

theorem logistic_range (x : K) : 0 < (1 + exp x)⁻¹ ∧ (1 + exp x)⁻¹ < 1 := by
  have := exp_pos x
  have pos : 0 < 1 + exp x := by grind
  have := Field.IsOrdered.mul_inv_lt_iff_lt_mul 1 1 pos
  exact ⟨inv_pos pos, by grind⟩

/-- The logistic function gives one unit its least free energy. -/
theorem logistic_is_best (off on : K) (low : 0 ≤ p) (high : p ≤ 1) :
    let q := (1 + exp (on - off))⁻¹
    (1 - q) * off + q * on - entropy q ≤ (1 - p) * off + p * on - entropy p := by
  intro q
  have odds := exp_pos (on - off)
  have pos : 0 < 1 + exp (on - off) := by grind
  have le := gibbs odds (b := 1) (by grind) low high
  have logOn : log q = -log (1 + exp (on - off)) := by
    rw [show q = 1 / (1 + exp (on - off)) by grind, log_div (by grind) pos, log_one]; grind
  have logOff : log (1 - q) = on - off - log (1 + exp (on - off)) := by
    rw [show 1 - q = exp (on - off) / (1 + exp (on - off)) by grind, log_div odds pos, log_exp]
  rw [log_exp, log_one, Semiring.add_comm] at le
  rw [entropy, logOn, logOff]
  clear logOn logOff
  generalize q = q
  grind

theorem update_valid (valid : AreProbabilities μ) : AreProbabilities (m.update v μ k) := by
  intro i
  simp only [Machine.update]
  generalize mean (withEntry μ k 1) _ _ - _ = x
  have := logistic_range x; have := valid i
  grind [withEntry]

theorem update_le (valid : AreProbabilities μ) (unit : k < m.hidden) :
    m.meanField v (m.update v μ k) ≤ m.meanField v μ := by
  have split (p : K) : m.meanField v (withEntry μ k p)
      = (1 - p) * mean (withEntry μ k 0) m.hidden (m.energy v)
        + p * mean (withEntry μ k 1) m.hidden (m.energy v) - entropy p
        + (entropy (μ k) - sum m.hidden fun i => entropy (μ i)) := by
    have := sum_single unit (f := fun i => entropy (withEntry μ k p i) - entropy (μ i))
      (by grind [withEntry])
    rw [sum_sub, show withEntry μ k p k = p by simp [withEntry]] at this
    rw [Machine.meanField, mean_withEntry]; grind
  have before := split (μ k)
  rw [show withEntry μ k (μ k) = μ from funext (by grind [withEntry])] at before
  rw [before, Machine.update, split]
  exact (OrderedAdd.add_le_left_iff _).1 (logistic_is_best _ _ (valid k).1 (valid k).2)

end FreeEnergy

/-- **Theorem 2**, the outer bounds: the exact gap, and that both bounds are strict. -/
theorem theorem2 [ExpLog K] (m : Machine K) (v : Point K) (best : State) (unit : 0 < m.hidden) :
    let hardMin := m.energy v best
    let t := exp (hardMin - m.residualEnergy v best)
    m.freeEnergy v = hardMin - log (1 + t)
    ∧ hardMin - t < m.freeEnergy v ∧ m.freeEnergy v < hardMin := by
  intro hardMin t
  let rest :=
    sumStates m.hidden fun h => if SameBelow m.hidden h best then 0 else exp (-m.energy v h)
  have pos : 0 < rest := by
    have := exp_pos (-m.energy v fun i => !best i)
    have : exp (-m.energy v fun i => !best i) ≤ rest :=
      le_sumStates (best := fun i => !best i) (fun h => by have := exp_pos (-m.energy v h); grind)
        fun h same => by
          rw [if_neg fun e => by have := e 0 unit; have := same 0 unit; grind,
            energy_of_sameBelow same]
          grind
    grind
  have total : sumStates m.hidden (fun h => exp (-m.energy v h)) = exp (-hardMin) + rest := by
    rw [← sumStates_single (n := m.hidden) best (exp (-hardMin)), ← sumStates_add]
    congr 1; funext h
    split
    · rw [energy_of_sameBelow ‹_›, Semiring.add_zero]
    · grind
  have ratio : t = exp hardMin * rest := by
    rw [← ExpLog.exp_log rest pos, ← ExpLog.exp_add]
    show exp (hardMin - -log rest) = _
    congr 1; grind
  have positive : 0 < t := exp_pos _
  have gap : m.freeEnergy v = hardMin - log (1 + t) := by
    have := exp_mul_exp_neg hardMin
    rw [Machine.freeEnergy, total, show exp (-hardMin) + rest = exp (-hardMin) * (1 + t) by grind,
      log_mul (exp_pos _) (by grind), log_exp]
    grind
  have := log_one_add_lt positive
  have := log_lt_log (a := 1) (b := 1 + t) (by grind) (by grind)
  rw [log_one] at this
  exact ⟨gap, by grind, by grind⟩

/-- Theorem 2, with the best of all product distributions: F ≤ F_MF ≤ F̂. -/
theorem theorem2_bestMeanField [ExpLog K] (m : Machine K) (v : Point K) (best : State) (μ : Nat → K)
    (valid : AreProbabilities μ) :
    m.freeEnergy v ≤ m.meanField v μ
    ∧ ((∀ ν, AreProbabilities ν → m.meanField v μ ≤ m.meanField v ν)
        → m.meanField v μ ≤ m.energy v best) :=
  ⟨gibbs_states valid, fun least =>
    meanField_toPoint (m := m) best ▸ least _ (by grind [AreProbabilities, State.toPoint])⟩

/-- Theorem 2, after any updates of single units that start from `best`: F ≤ F_MF ≤ F̂. -/
theorem theorem2_updates [ExpLog K] (m : Machine K) (v : Point K) (best : State) (units : List Nat)
    (hidden : ∀ k ∈ units, k < m.hidden) :
    let μ := units.foldl (m.update v) best.toPoint
    m.freeEnergy v ≤ m.meanField v μ ∧ m.meanField v μ ≤ m.energy v best := by
  suffices ∀ μ, AreProbabilities μ → AreProbabilities (units.foldl (m.update v) μ)
      ∧ m.meanField v (units.foldl (m.update v) μ) ≤ m.meanField v μ by
    obtain ⟨valid, le⟩ := this best.toPoint (by grind [AreProbabilities, State.toPoint])
    exact ⟨gibbs_states valid, meanField_toPoint (m := m) best ▸ le⟩
  induction units with
  | nil => exact fun μ valid => ⟨valid, Std.le_refl _⟩
  | cons k units ih =>
    intro μ valid
    obtain ⟨still, le⟩ := ih (by grind) _ (update_valid (m := m) (v := v) (k := k) valid)
    exact ⟨still, Std.le_trans le (update_le valid (hidden k (by simp)))⟩

example (v : Point Real) : ∃ best, (softdeep 3).IsLowest v best
    ∧ (softdeep 3).freeEnergy v < (softdeep 3).energy v best :=
  (exists_isLowest _ v).imp fun best lowest => ⟨lowest, (theorem2 _ v best (by simp)).2.2⟩

example (v : Point Real) : (softdeep 3).freeEnergy v ≤ (softdeep 3).meanField v fun _ => 1 / 2 :=
  (theorem2_bestMeanField _ v (digits 0) _ fun _ => by grind).1

example (v : Point Real) :
    (softdeep 3).meanField v ([2, 0, 1].foldl ((softdeep 3).update v) (digits 5).toPoint)
      ≤ (softdeep 3).energy v (digits 5) :=
  (theorem2_updates _ v _ _ (by simp)).2

end SoftDeep
