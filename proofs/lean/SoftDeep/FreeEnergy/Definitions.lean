import SoftDeep.Constructions.Patterns

/-!
# Free energies

The definitions behind Theorem 2 and universality. Lean's core has no real numbers, so the theorems
hold for any `exp` and `log` that obey three laws.
-/

namespace SoftDeep

variable {K : Type} [OrderedField K]

/-- All that is assumed of the exponential and the logarithm. -/
class ExpLog (K : Type) [OrderedField K] where
  exp : K → K
  log : K → K
  exp_add : ∀ a b, exp (a + b) = exp a * exp b
  add_one_le_exp : ∀ a, 1 + a ≤ exp a
  exp_log : ∀ a, 0 < a → exp (log a) = a

export ExpLog (exp log)

/-- The sum of `f` over the `2 ^ n` states of `n` units. -/
def sumStates : Nat → (State → K) → K
  | 0, f => f fun _ => false
  | n + 1, f => sumStates n (fun h => f (h.set n false)) + sumStates n (fun h => f (h.set n true))

/-- The mean of `f` if `n` units are independent, and unit `i` is on with probability `μ i`. -/
def mean (μ : Nat → K) : Nat → (State → K) → K
  | 0, f => f fun _ => false
  | n + 1, f =>
    (1 - μ n) * mean μ n (fun h => f (h.set n false)) + μ n * mean μ n (fun h => f (h.set n true))

/-- A state as a vector of zeros and ones. -/
def State.toPoint (h : State) : Point K := fun i => if h i then 1 else 0

/-- Every entry is a probability. -/
def AreProbabilities (μ : Nat → K) : Prop := ∀ i, 0 ≤ μ i ∧ μ i ≤ 1

/-- No state has less energy at `v` than `best`. That energy is the hard-min free energy, F̂. -/
def Machine.IsLowest (m : Machine K) (v : Point K) (best : State) : Prop :=
  ∀ h, m.energy v best ≤ m.energy v h

variable [ExpLog K]

/-- The free energy, F. -/
def Machine.freeEnergy (m : Machine K) (v : Point K) : K :=
  -log (sumStates m.hidden fun h => exp (-m.energy v h))

/-- The free energy of all the states but `best`, E_res. -/
def Machine.residualEnergy (m : Machine K) (v : Point K) (best : State) : K :=
  -log (sumStates m.hidden fun h => if SameBelow m.hidden h best then 0 else exp (-m.energy v h))

/-- The entropy of a unit that is on with probability `p`. -/
def entropy (p : K) : K := -(p * log p + (1 - p) * log (1 - p))

/-- The mean-field free energy of the product distribution `μ`, F_MF. -/
def Machine.meanField (m : Machine K) (v : Point K) (μ : Nat → K) : K :=
  mean μ m.hidden (m.energy v) - sum m.hidden fun i => entropy (μ i)

/-- `μ` with `p` as its entry `k`. -/
def withEntry (μ : Nat → K) (k : Nat) (p : K) : Nat → K := fun i => if i = k then p else μ i

/-- The mean-field update of unit `k`: the logistic function of the mean energy that it saves. -/
def Machine.update (m : Machine K) (v : Point K) (μ : Nat → K) (k : Nat) : Nat → K :=
  let energyAt (p : K) := mean (withEntry μ k p) m.hidden (m.energy v)
  withEntry μ k (1 + exp (energyAt 1 - energyAt 0))⁻¹

/-- The probability of a state of the visible units. -/
def Machine.probability (m : Machine K) (v : State) : K :=
  exp (-m.freeEnergy v.toPoint) / sumStates m.visible fun u => exp (-m.freeEnergy u.toPoint)

/-- KL(p ‖ q) for distributions on `n` bits. -/
def divergence (n : Nat) (p q : State → K) : K := sumStates n fun v => p v * log (p v / q v)

/-- `p` is a distribution on `n` bits. It may have zeros. -/
structure IsDistribution (n : Nat) (p : State → K) : Prop where
  nonneg : ∀ v, 0 ≤ p v
  total : sumStates n p = 1
  reads_n_bits : ∀ u v, SameBelow n u v → p u = p v

end SoftDeep
