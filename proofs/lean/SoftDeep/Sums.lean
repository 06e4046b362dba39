import SoftDeep.Definitions

/-! Rules for finite sums and binomial coefficients. -/

namespace SoftDeep

variable {K : Type} [OrderedField K] {n : Nat} {f g : Nat → K}

@[simp] theorem sum_zero_terms : sum 0 f = 0 := rfl

theorem sum_succ : sum (n + 1) f = sum n f + f n := rfl

theorem sum_congr (h : ∀ i < n, f i = g i) : sum n f = sum n g := by
  induction n <;> grind [sum]

theorem sum_eq_zero (h : ∀ i < n, f i = 0) : sum n f = 0 := by
  induction n <;> grind [sum]

theorem sum_add : sum n (fun i => f i + g i) = sum n f + sum n g := by
  induction n <;> grind [sum]

theorem sum_sub : sum n (fun i => f i - g i) = sum n f - sum n g := by
  induction n <;> grind [sum]

theorem mul_sum (c : K) : c * sum n f = sum n (fun i => c * f i) := by
  induction n <;> grind [sum]

theorem sum_le_sum (h : ∀ i < n, f i ≤ g i) : sum n f ≤ sum n g := by
  induction n <;> grind [sum]

/-- A sum with one term that may be non-zero. -/
theorem sum_single {k : Nat} (hk : k < n) (h : ∀ i < n, i ≠ k → f i = 0) : sum n f = f k := by
  induction n with
  | zero => omega
  | succ n ih =>
    by_cases e : k = n
    · have := sum_eq_zero (n := n) (f := f) (by grind)
      grind [sum]
    · grind [sum]

theorem sum_comm {k : Nat} (f : Nat → Nat → K) :
    sum n (fun i => sum k (f i)) = sum k (fun j => sum n (fun i => f i j)) := by
  induction n with
  | zero => exact (sum_eq_zero fun _ _ => rfl).symm
  | succ n ih => simp only [sum_succ, ih, sum_add]

@[simp] theorem choose_zero (n : Nat) : choose n 0 = 1 := by cases n <;> rfl

theorem choose_eq_zero : ∀ {n k : Nat}, n < k → choose n k = 0
  | 0, _ + 1, _ => rfl
  | n + 1, k + 1, h => by
    rw [choose, choose_eq_zero (n := n) (by omega), choose_eq_zero (n := n) (by omega)]

@[simp] theorem chambers_zero (d : Nat) : chambers 0 d = 1 := by
  induction d <;> simp_all [chambers, choose]

theorem chambers_succ_succ (n d : Nat) :
    chambers (n + 1) (d + 1) = chambers n (d + 1) + chambers n d := by
  induction d <;> grind [chambers, choose, choose_zero]

theorem chambers_eq_pow : ∀ {n d : Nat}, n ≤ d → chambers n d = 2 ^ n
  | 0, _, _ => by simp
  | n + 1, d + 1, h => by
    rw [chambers_succ_succ, chambers_eq_pow (n := n) (by omega), chambers_eq_pow (n := n) (by omega)]
    omega

theorem chambers_le_pow : ∀ n d : Nat, chambers n d ≤ 2 ^ n
  | 0, _ => by simp
  | n + 1, 0 => Nat.one_le_two_pow
  | n + 1, d + 1 => by
    have := chambers_le_pow n d
    have := chambers_le_pow n (d + 1)
    rw [chambers_succ_succ]; omega

theorem chambers_lt_pow : ∀ {n d : Nat}, d < n → chambers n d < 2 ^ n
  | n + 1, 0, _ => Nat.one_lt_two_pow (by omega)
  | n + 1, d + 1, h => by
    have := chambers_lt_pow (n := n) (d := d) (by omega)
    have := chambers_le_pow n (d + 1)
    rw [chambers_succ_succ]; omega

end SoftDeep
