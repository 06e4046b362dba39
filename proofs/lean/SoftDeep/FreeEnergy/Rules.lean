import SoftDeep.FreeEnergy.Definitions

/-! Rules for sums over states, and what follows from the three laws of `exp` and `log`. -/

namespace SoftDeep.FreeEnergy

open Lean.Grind

variable {K : Type} [OrderedField K] {n : Nat} {f g : State → K} {a b : K}

theorem sumStates_le (le : ∀ h, f h ≤ g h) : sumStates n f ≤ sumStates n g := by
  induction n generalizing f g with
  | zero => exact le _
  | succ n ih =>
    have := @ih (fun h => f (h.set n false)) _ fun h => le _
    have := @ih (fun h => f (h.set n true)) _ fun h => le _
    simp only [sumStates]; grind

theorem sumStates_add : sumStates n (fun h => f h + g h) = sumStates n f + sumStates n g := by
  induction n generalizing f g with
  | zero => rfl
  | succ n ih => simp only [sumStates, ih]; grind

theorem sumStates_mul (c : K) : sumStates n (fun h => c * f h) = c * sumStates n f := by
  induction n generalizing f with
  | zero => rfl
  | succ n ih => simp only [sumStates, ih]; grind

theorem sumStates_const (c : K) : sumStates n (fun _ => c) = 2 ^ n * c := by
  induction n with
  | zero => grind [sumStates]
  | succ n ih => simp only [sumStates, ih, Semiring.pow_succ]; grind

theorem sumStates_pos (pos : ∀ h, 0 < f h) : 0 < sumStates n f := by
  induction n generalizing f with
  | zero => exact pos _
  | succ n ih =>
    have := @ih (fun h => f (h.set n false)) fun h => pos _
    have := @ih (fun h => f (h.set n true)) fun h => pos _
    simp only [sumStates]; grind

theorem sameBelow_set {g h : State} {b : Bool} :
    SameBelow (n + 1) (g.set n b) h ↔ b = h n ∧ SameBelow n g h := by
  refine ⟨fun same => ⟨?_, fun i hi => ?_⟩, by grind [SameBelow, State.set]⟩
  · simpa [State.set] using same n (by omega)
  · have := same i (by omega); grind [State.set]

theorem sumStates_single (best : State) (c : K) :
    sumStates n (fun h => if SameBelow n h best then c else 0) = c := by
  induction n with
  | zero => simp [sumStates, SameBelow]
  | succ n ih =>
    simp only [sumStates, sameBelow_set]
    cases best n <;> simp [ih, sumStates_const] <;> grind

/-- One term is at most the sum, if none is negative. -/
theorem le_sumStates (nonneg : ∀ h, 0 ≤ f h) {best : State} {c : K}
    (term : ∀ h, SameBelow n h best → c ≤ f h) : c ≤ sumStates n f := by
  rw [← sumStates_single (n := n) best c]
  exact sumStates_le fun h => by grind

theorem exists_least (n : Nat) (f : State → K) (reads : ∀ g h, SameBelow n g h → f g = f h) :
    ∃ best, ∀ h, f best ≤ f h := by
  induction n generalizing f with
  | zero =>
    refine ⟨fun _ => false, fun h => ?_⟩
    have := reads (fun _ => false) h (by simp [SameBelow])
    grind
  | succ n ih =>
    have half (b) :=
      ih (fun h => f (h.set n b)) fun g h same => reads _ _ (by grind [SameBelow, State.set])
    obtain ⟨off, offLeast⟩ := half false
    obtain ⟨on, onLeast⟩ := half true
    have own (h : State) : f (h.set n (h n)) = f h := reads _ _ (by grind [SameBelow, State.set])
    classical
    refine ⟨if f (off.set n false) ≤ f (on.set n true) then off.set n false else on.set n true,
      fun h => ?_⟩
    have := own h; have := offLeast h; have := onLeast h
    cases hn : h n <;> grind

theorem inv_pos (pos : 0 < a) : 0 < a⁻¹ := Field.IsOrdered.inv_pos_iff.2 pos

theorem div_pos (top : 0 < a) (bottom : 0 < b) : 0 < a / b := by
  rw [Field.div_eq_mul_inv]; exact OrderedRing.mul_pos top (inv_pos bottom)

theorem div_le {c : K} (pos : 0 < b) (le : a ≤ c * b) : a / b ≤ c := by
  have := Field.IsOrdered.lt_mul_inv_iff_mul_lt c a pos
  rw [Field.div_eq_mul_inv]; grind

variable [ExpLog K]

theorem exp_zero : exp (0 : K) = 1 := by
  have := ExpLog.exp_add (0 : K) 0
  have := ExpLog.add_one_le_exp (0 : K)
  have : exp (0 : K) ≠ 0 := by grind
  have := Field.of_mul_eq_zero (a := exp (0 : K)) (b := exp 0 - 1) (by grind)
  grind

theorem exp_mul_exp_neg (a : K) : exp a * exp (-a) = 1 := by
  rw [← ExpLog.exp_add, AddCommGroup.add_neg_cancel, exp_zero]

theorem exp_eq_sq (a : K) : exp a = exp (a / 2) * exp (a / 2) := by
  rw [← ExpLog.exp_add]; congr 1; grind

theorem exp_pos (a : K) : 0 < exp a := by
  have := OrderedRing.sq_pos (a := exp (a / 2)) (by have := exp_mul_exp_neg (a / 2); grind)
  rwa [Semiring.pow_two, ← exp_eq_sq] at this

theorem exp_lt_exp (lt : a < b) : exp a < exp b := by
  have := ExpLog.add_one_le_exp (b - a)
  have := OrderedRing.mul_lt_mul_of_pos_left (a := 1) (b := exp (b - a)) (by grind) (exp_pos a)
  rw [← ExpLog.exp_add, show a + (b - a) = b by grind] at this
  grind

theorem log_exp (a : K) : log (exp a) = a := by
  have := ExpLog.exp_log _ (exp_pos a)
  have := @exp_lt_exp K _ a (log (exp a)) _
  have := @exp_lt_exp K _ (log (exp a)) a _
  grind

theorem log_one : log (1 : K) = 0 := by rw [← exp_zero, log_exp]

theorem log_mul (ha : 0 < a) (hb : 0 < b) : log (a * b) = log a + log b := by
  rw [← log_exp (log a + log b), ExpLog.exp_add, ExpLog.exp_log a ha, ExpLog.exp_log b hb]

theorem log_div (ha : 0 < a) (hb : 0 < b) : log (a / b) = log a - log b := by
  have := log_mul (div_pos ha hb) hb
  rw [Field.div_mul_cancel (by grind)] at this; grind

theorem log_le (pos : 0 < a) : log a ≤ a - 1 := by
  have := ExpLog.add_one_le_exp (log a)
  rw [ExpLog.exp_log a pos] at this; grind

theorem log_lt_log (pos : 0 < a) (lt : a < b) : log a < log b := by
  have := @exp_lt_exp K _ (log b) (log a) _
  have := ExpLog.exp_log a pos
  have := ExpLog.exp_log b (by grind)
  grind

theorem log_one_add_lt (pos : 0 < a) : log (1 + a) < a := by
  have half := ExpLog.add_one_le_exp (a / 2)
  have := OrderedRing.mul_nonneg (a := exp (a / 2) - (1 + a / 2)) (b := exp (a / 2) + (1 + a / 2))
    (by grind) (by grind)
  have := OrderedRing.mul_pos pos pos
  have lt : 1 + a < exp (a / 2) * exp (a / 2) := by grind
  have := log_lt_log (by grind) lt
  rwa [← exp_eq_sq, log_exp] at this

end SoftDeep.FreeEnergy
