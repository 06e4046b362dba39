import SoftDeep.FreeEnergy.Rules

/-!
An ordered field with least upper bounds has an `exp` and a `log` that obey the three laws. `exp a`
is the supremum of `(1 + a / 2 ^ n) ^ 2 ^ n`.
-/

namespace SoftDeep.FreeEnergy

open Lean.Grind Constructions

variable {K : Type} [OrderedField K] {a b : K}

/-- `s` is the least upper bound of `S`. -/
def IsSup (S : K → Prop) (s : K) : Prop := ∀ u, s ≤ u ↔ ∀ x, S x → x ≤ u

/-- Every bounded set that has a member has a least upper bound. -/
def Complete (K : Type) [OrderedField K] : Prop :=
  ∀ S : K → Prop, (∃ x, S x) → (∃ u, ∀ x, S x → x ≤ u) → ∃ s, IsSup S s

theorem Complete.unbounded (complete : Complete K) (a : K) : ∃ n : Nat, a < 2 ^ n := by
  apply Classical.byContradiction
  intro bounded
  obtain ⟨s, sup⟩ := complete (fun x => ∃ n : Nat, x = 2 ^ n) ⟨_, 0, rfl⟩ ⟨a, by grind⟩
  have le (n : Nat) : 2 ^ n ≤ s := (sup s).1 (Std.le_refl _) _ ⟨n, rfl⟩
  have := (sup (s / 2)).2 fun x ⟨n, e⟩ => by
    have := le (n + 1); rw [Semiring.pow_succ] at this; grind
  have := le 0
  rw [Semiring.pow_zero] at this
  grind

theorem mul_le_mul {c d : K} (ha : 0 ≤ a) (hc : 0 ≤ c) (ab : a ≤ b) (cd : c ≤ d) : a * c ≤ b * d :=
  Std.le_trans (OrderedRing.mul_le_mul_of_nonneg_left cd ha)
    (OrderedRing.mul_le_mul_of_nonneg_right ab (Std.le_trans hc cd))

theorem le_div_iff {c : K} (pos : 0 < b) : a ≤ c / b ↔ a * b ≤ c := by
  rw [Field.div_eq_mul_inv]; exact Field.IsOrdered.le_mul_inv_iff_mul_le _ _ pos

open Classical in
/-- `(1 + a / 2 ^ n) ^ 2 ^ n`, or zero if the base is negative. -/
noncomputable def compound : Nat → K → K
  | 0, a => if 0 ≤ 1 + a then 1 + a else 0
  | n + 1, a => compound n (a / 2) * compound n (a / 2)

theorem compound_nonneg (n : Nat) (a : K) : 0 ≤ compound n a := by
  induction n generalizing a with
  | zero => grind [compound]
  | succ n ih => exact OrderedRing.mul_nonneg (ih _) (ih _)

theorem compound_zero (n : Nat) : compound n (0 : K) = 1 := by
  induction n with
  | zero => grind [compound]
  | succ n ih => rw [compound, show (0 : K) / 2 = 0 by grind, ih, Semiring.mul_one]

theorem compound_mul (n : Nat) (a b : K) :
    compound n a * compound n b ≤ compound (n + 1) (a + b) := by
  induction n generalizing a b with
  | zero =>
    by_cases both : 0 ≤ 1 + a ∧ 0 ≤ 1 + b
    · simp only [compound, both, show 0 ≤ 1 + (a + b) / 2 by grind, if_true]
      have := OrderedRing.sq_nonneg (a := a - b)
      obtain ⟨c, e⟩ : ∃ c, (a + b) / 2 = c := ⟨_, rfl⟩
      obtain rfl : b = 2 * c - a := by grind
      have := OrderedRing.sq_nonneg (a := a - c)
      rw [e]; clear e; grind
    · rw [show compound 0 a * compound 0 b = 0 by grind [compound]]
      exact compound_nonneg ..
  | succ n ih =>
    have le := ih (a / 2) (b / 2)
    have nonneg := OrderedRing.mul_nonneg (compound_nonneg n (a / 2)) (compound_nonneg n (b / 2))
    rw [show a / 2 + b / 2 = (a + b) / 2 by grind] at le
    refine Std.le_trans (Std.le_of_eq ?_) (mul_le_mul nonneg nonneg le le)
    simp only [compound]; grind

theorem compound_mono {n k : Nat} (le : n ≤ k) (a : K) : compound n a ≤ compound k a := by
  induction le with
  | refl => exact Std.le_refl _
  | @step k _ ih =>
    have := compound_mul k a 0
    rw [compound_zero, Semiring.mul_one, Semiring.add_zero] at this
    exact Std.le_trans ih this

theorem compound_mul_le (n k : Nat) (a b : K) :
    compound n a * compound k b ≤ compound (n + k + 1) (a + b) :=
  Std.le_trans (mul_le_mul (compound_nonneg ..) (compound_nonneg ..) (compound_mono (by omega) a)
    (compound_mono (by omega) b)) (compound_mul (n + k) a b)

theorem compound_inverse (n : Nat) (a : K) :
    2 ^ n * (1 - compound n a * compound n (-a)) ≤ a * a := by
  induction n generalizing a with
  | zero =>
    rw [Semiring.pow_zero, Semiring.one_mul]
    by_cases both : 0 ≤ 1 + a ∧ 0 ≤ 1 + -a
    · simp only [compound, both, if_true]; grind
    · rw [show compound 0 a * compound 0 (-a) = 0 by grind [compound]]
      have := (OrderedRing.mul_nonneg_iff (a := a - 1) (b := a + 1)).2 (by grind)
      grind
  | succ n ih =>
    obtain ⟨b, rfl⟩ : ∃ b, a = 2 * b := ⟨a / 2, by grind⟩
    have ih := ih b
    simp only [compound, show 2 * b / 2 = b by grind, show -(2 * b) / 2 = -b by grind,
      Semiring.pow_succ]
    have := OrderedRing.mul_nonneg (a := (2 : K) ^ n) (by have := two_pow_pos (K := K) n; grind)
      (OrderedRing.sq_nonneg (a := 1 - compound n b * compound n (-b)))
    generalize (2 : K) ^ n = t at *
    grind

theorem compound_near_inverse (complete : Complete K) (a : K) (lt : b < 1) :
    ∃ n, b < compound n a * compound n (-a) := by
  obtain ⟨n, big⟩ := complete.unbounded (a * a * (1 - b)⁻¹)
  rw [Field.IsOrdered.mul_inv_lt_iff_lt_mul _ _ (by grind)] at big
  have := (Field.IsOrdered.mul_lt_mul_iff_of_pos_left (by have := two_pow_pos (K := K) n; grind)).1
    (Std.lt_of_le_of_lt (compound_inverse n a) big)
  exact ⟨n, by grind⟩

theorem exists_compound_pos (complete : Complete K) (a : K) : ∃ n, 0 < compound n a := by
  obtain ⟨n, pos⟩ := compound_near_inverse complete a (b := 0) (by grind)
  have := compound_nonneg n a
  rw [OrderedRing.mul_pos_iff] at pos
  exact ⟨n, by grind⟩

theorem exists_exp (complete : Complete K) :
    ∃ exp : K → K, (∀ a b, exp (a + b) = exp a * exp b) ∧ (∀ a, 1 + a ≤ exp a)
      ∧ ∀ a, 0 < exp a := by
  have sup (a : K) : ∃ s, ∀ u, s ≤ u ↔ ∀ n, compound n a ≤ u := by
    obtain ⟨k, pos⟩ := exists_compound_pos complete (-a)
    obtain ⟨s, sup⟩ :=
        complete (fun x => ∃ n, compound n a = x) ⟨_, 0, rfl⟩ ⟨1 / compound k (-a), by
      rintro _ ⟨n, rfl⟩
      have := compound_mul_le n k a (-a)
      rwa [AddCommGroup.add_neg_cancel, compound_zero, ← le_div_iff pos] at this⟩
    exact ⟨s, fun u => by simpa using sup u⟩
  obtain ⟨exp, sup⟩ := Classical.axiomOfChoice sup
  have le (n a) : compound n a ≤ exp a := (sup a _).1 (Std.le_refl _) n
  have pos (a) : 0 < exp a :=
    (exists_compound_pos complete a).elim fun n pos => Std.lt_of_lt_of_le pos (le n a)
  have times {a c u : K} (nonneg : 0 ≤ c) (each : ∀ n, compound n a * c ≤ u) : exp a * c ≤ u := by
    by_cases zero : c = 0
    · simpa only [zero, Semiring.mul_zero] using each 0
    · have pos : 0 < c := Std.lt_of_le_of_ne nonneg (Ne.symm zero)
      exact (le_div_iff pos).1 ((sup _ _).2 fun n => (le_div_iff pos).2 (each n))
  have super (a b) : exp a * exp b ≤ exp (a + b) :=
    times (Std.le_of_lt (pos b)) fun n => CommSemiring.mul_comm (exp b) _ ▸
      times (compound_nonneg ..) fun k => CommSemiring.mul_comm (compound n a) _ ▸
        Std.le_trans (compound_mul_le n k a b) (le _ _)
  have inverse (a) : 1 ≤ exp a * exp (-a) := Std.not_lt.1 fun lt =>
    (compound_near_inverse complete a lt).elim fun n near =>
      Std.not_lt.2 (mul_le_mul (compound_nonneg ..) (compound_nonneg ..) (le n a) (le n (-a))) near
  refine ⟨exp, fun a b => Std.le_antisymm ?_ (super a b), fun a =>
    Std.le_trans (by grind [compound]) (le 0 a), pos⟩
  have first := OrderedRing.mul_le_mul_of_nonneg_left (inverse b) (Std.le_of_lt (pos (a + b)))
  have second := OrderedRing.mul_le_mul_of_nonneg_right (super (a + b) (-b)) (Std.le_of_lt (pos b))
  rw [show a + b + -b = a by grind, Semiring.mul_assoc, CommSemiring.mul_comm (exp (-b))] at second
  rw [Semiring.mul_one] at first
  exact Std.le_trans first second

theorem exists_log (complete : Complete K) {exp : K → K} (add : ∀ a b, exp (a + b) = exp a * exp b)
    (above : ∀ a, 1 + a ≤ exp a) (pos : ∀ a, 0 < exp a) {y : K} (yPos : 0 < y) :
    ∃ l, exp l = y := by
  -- `exp` is above its tangents.
  have tangent (a b) : exp a * (1 + (b - a)) ≤ exp b := by
    have := OrderedRing.mul_le_mul_of_nonneg_left (above (b - a)) (Std.le_of_lt (pos a))
    rwa [← add, show a + (b - a) = b by grind] at this
  have step (a) : exp (a + 1 - exp a / y) ≤ y := by
    have := tangent (a + 1 - exp a / y) a
    rw [show 1 + (a - (a + 1 - exp a / y)) = exp a / y by grind,
      ← le_div_iff (div_pos (pos a) yPos)] at this
    rwa [show exp a / (exp a / y) = y by
      have := Std.ne_of_lt (pos a); have := Std.ne_of_lt yPos; grind] at this
  obtain ⟨l, sup⟩ :=
    complete (fun a => exp a ≤ y) ⟨_, step 0⟩ ⟨y, fun a _ => by have := above a; grind⟩
  have up := (sup l).1 (Std.le_refl _) _ (step l)
  have down := (sup (l - 1 + y / exp l)).2 fun a le => by
    have := Std.le_trans (tangent l a) le
    rw [CommSemiring.mul_comm, ← le_div_iff (pos l)] at this
    generalize y / exp l = r at this
    grind
  have high := (le_div_iff (a := 1) (c := exp l) yPos).1
    (by generalize exp l / y = r at up; clear down; grind)
  have low := (le_div_iff (a := 1) (c := y) (pos l)).1
    (by generalize y / exp l = r at down; clear up; grind)
  rw [Semiring.one_mul] at high low
  exact ⟨l, Std.le_antisymm low high⟩

theorem Complete.expLog (complete : Complete K) : Nonempty (ExpLog K) := by
  obtain ⟨exp, add, above, pos⟩ := exists_exp complete
  obtain ⟨log, inverts⟩ := Classical.axiomOfChoice (r := fun y l => 0 < y → exp l = y) fun y : K =>
    (Classical.em (0 < y)).elim
      (fun yPos => (exists_log complete add above pos yPos).imp fun _ e _ => e)
      fun no => ⟨0, fun yPos => (no yPos).elim⟩
  exact ⟨exp, log, add, above, inverts⟩

end SoftDeep.FreeEnergy
