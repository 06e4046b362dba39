import SoftDeep.Sums

/-! Patterns of the first `n` units, and how a construction shows that they have regions. -/

namespace SoftDeep

variable {K : Type} [OrderedField K] {m : Machine K} {n : Nat} {g h : State} {v w : Point K}

/-- Two states have the same first `n` units on. -/
def SameBelow (n : Nat) (g h : State) : Prop := ∀ i < n, g i = h i

instance : Decidable (SameBelow n g h) := inferInstanceAs (Decidable (∀ i < n, g i = h i))

/-- `h` with unit `k` set to `b`. -/
def State.set (h : State) (k : Nat) (b : Bool) : State := fun i => if i = k then b else h i

namespace Constructions

theorem sum_nonneg {f : Nat → K} (h : ∀ i < n, 0 ≤ f i) : 0 ≤ sum n f := by
  induction n <;> grind [sum]

theorem sum_lt_sum {f g : Nat → K} {k : Nat} (h : ∀ i < n, f i ≤ g i) (hk : k < n)
    (lt : f k < g k) : sum n f < sum n g := by
  induction n with
  | zero => omega
  | succ n ih =>
    have := sum_le_sum (n := n) (f := f) (g := g) (by grind)
    grind [sum]

theorem sum_split (n k : Nat) (f : Nat → K) :
    sum (n + k) f = sum n f + sum k fun t => f (n + t) := by
  induction k with
  | zero => grind [sum]
  | succ k ih => rw [← Nat.add_assoc, sum_succ, sum_succ, ih]; grind

theorem sum_of_zero_tail {k : Nat} {f : Nat → K} (le : n ≤ k) (h : ∀ i, n ≤ i → i < k → f i = 0) :
    sum k f = sum n f := by
  obtain ⟨e, rfl⟩ := Nat.exists_eq_add_of_le le
  rw [sum_split, sum_eq_zero (n := e) fun i _ => h _ (by omega) (by omega)]; grind

theorem two_pow_pos (n : Nat) : (1 : K) ≤ 2 ^ n := by
  induction n with
  | zero => grind
  | succ n ih => rw [Lean.Grind.Semiring.pow_succ]; grind

/-- The input of hidden unit `i` from its bias, the visible units and the hidden units before it. -/
def input (m : Machine K) (v : Point K) (h : State) (i : Nat) : K :=
  m.hiddenBias i + sum m.visible (fun j => m.visibleWeight i j * v j)
    + sum i (fun j => if h j then m.hiddenWeight i j else 0)

theorem energy_eq (m : Machine K) (v : Point K) (h : State) : m.energy v h =
    - sum m.visible (fun j => m.visibleBias j * v j)
    - sum m.hidden fun i => if h i then input m v h i else 0 := rfl

theorem energy_of_sameBelow (same : SameBelow m.hidden g h) : m.energy v g = m.energy v h := by
  simp only [energy_eq, input]
  congr 1
  refine sum_congr fun i hi => ?_
  rw [same i hi, sum_congr (n := i) fun j hj => by rw [same j (by omega)]]

/-- All `2 ^ n` patterns of `n` units. -/
theorem patterns (n : Nat) :
    ∃ all : List State, all.length = 2 ^ n ∧ all.Pairwise fun g h => ¬ SameBelow n g h := by
  induction n with
  | zero => exact ⟨[fun _ => false], rfl, by simp⟩
  | succ n ih =>
    obtain ⟨all, length, differ⟩ := ih
    refine ⟨all.map (·.set n false) ++ all.map (·.set n true), by simp; omega, ?_⟩
    have half (b) : (all.map (·.set n b)).Pairwise fun g h => ¬ SameBelow (n + 1) g h :=
      differ.map _ fun g h ne same => ne fun i hi => by have := same i (by omega); grind [State.set]
    refine List.pairwise_append.2 ⟨half _, half _, ?_⟩
    simp only [List.mem_map]
    rintro _ ⟨g, -, rfl⟩ _ ⟨h, -, rfl⟩ same
    simpa [State.set] using same n (by omega)

/-- Somewhere in `D` a state wins that has the pattern `h`, and every other pattern is higher. -/
def HasRegion (m : Machine K) (D : Domain K) (n : Nat) (h : State) : Prop :=
  ∃ v best, D v ∧ SameBelow n best h ∧ m.Wins v best
    ∧ ∀ g, ¬ SameBelow n g h → m.energy v best < m.energy v g

theorem hasRegion_of_lowest {D : Domain K} (mem : D v)
    (lowest : ∀ g, ¬ SameBelow m.hidden g h → m.energy v h < m.energy v g) :
    HasRegion m D m.hidden h := by
  refine ⟨v, h, mem, fun _ _ => rfl, fun g => ?_, lowest⟩
  by_cases same : SameBelow m.hidden g h
  · exact .inl fun _ => energy_of_sameBelow same
  · exact .inr (lowest g same)

theorem atLeast_of_patterns {D : Domain K} {all : List State}
    (differ : all.Pairwise fun g h => ¬ SameBelow n g h) (regions : ∀ h ∈ all, HasRegion m D n h) :
    m.AtLeast D all.length := by
  suffices ∃ states : List State, states.length = all.length
      ∧ (∀ s ∈ states, (∃ v, D v ∧ m.Wins v s) ∧ ∃ h ∈ all, SameBelow n s h)
      ∧ states.Pairwise fun g h => ¬ m.SamePiece g h by
    obtain ⟨states, a, b, c⟩ := this
    exact ⟨states, a, fun s hs => (b s hs).1, c⟩
  induction all with
  | nil => exact ⟨[], rfl, by simp, .nil⟩
  | cons h all ih =>
    rw [List.pairwise_cons] at differ
    obtain ⟨states, length, each, distinct⟩ := ih differ.2 fun g hg => regions g (by simp [hg])
    obtain ⟨v, best, mem, same, wins, lowest⟩ := regions h (by simp)
    refine ⟨best :: states, by simp [length], ?_, .cons (fun s hs piece => ?_) distinct⟩
    · intro s hs
      rcases List.mem_cons.1 hs with rfl | hs
      · exact ⟨⟨v, mem, wins⟩, h, by simp, same⟩
      · obtain ⟨a, g, hg, b⟩ := each s hs
        exact ⟨a, g, by simp [hg], b⟩
    · obtain ⟨-, g, hg, like⟩ := each s hs
      have := lowest s fun e => differ.1 g hg fun i hi => (e i hi).symm.trans (like i hi)
      have := piece v
      grind

theorem atLeast_pow {D : Domain K} (regions : ∀ h, HasRegion m D n h) : m.AtLeast D (2 ^ n) := by
  obtain ⟨all, length, differ⟩ := patterns n
  exact length ▸ atLeast_of_patterns differ fun h _ => regions h

/-! ## More units and more links lose no region -/

/-- `b` has all the units and links of `a`, and perhaps more hidden units and links. -/
structure Within (a b : Architecture) : Prop where
  visible : a.visible = b.visible
  hidden : a.hidden ≤ b.hidden
  visibleLink : ∀ i < a.hidden, ∀ j < a.visible, a.visibleLink i j → b.visibleLink i j
  hiddenLink : ∀ i < a.hidden, ∀ j < i, a.hiddenLink i j → b.hiddenLink i j

/-- `m` with `n` hidden units, of which the new ones have zero parameters. -/
def padded (m : Machine K) (n : Nat) : Machine K :=
  { m with
    hidden := n
    hiddenBias := fun i => if i < m.hidden then m.hiddenBias i else 0
    visibleWeight := fun i j => if i < m.hidden then m.visibleWeight i j else 0
    hiddenWeight := fun i j => if i < m.hidden then m.hiddenWeight i j else 0 }

theorem padded_energy (le : m.hidden ≤ n) : (padded m n).energy = m.energy := by
  funext v h
  simp only [Machine.energy, padded]
  rw [sum_of_zero_tail le]
  · congr 1
    exact sum_congr fun i hi => by simp only [hi, if_true]
  · intro i hi _
    rw [sum_eq_zero (n := i) (by grind), sum_eq_zero (by grind)]
    grind

theorem reaches_of_within {a b : Architecture} {D : Domain K} (within : Within a b) :
    a.Reaches D n → b.Reaches D n := by
  rintro ⟨m, ⟨_, _, _, _⟩, regions⟩
  obtain ⟨_, _, _, _⟩ := within
  refine ⟨padded m b.hidden, ⟨by grind [padded], rfl, by grind [padded], by grind [padded]⟩, ?_⟩
  simpa only [Machine.AtLeast, Machine.Wins, Machine.SamePiece,
    padded_energy (show m.hidden ≤ b.hidden by omega)] using regions

theorem rbm_within_dbm (d n : Nat) (above : List Nat) : Within (rbm d n) (dbm d (n :: above)) :=
  ⟨rfl, by simp [rbm, dbm], by grind [rbm, dbm, layerOf], by simp [rbm]⟩

theorem rbm_within_sdbm (d : Nat) (layers : List Nat) : Within (rbm d layers.sum) (sdbm d layers) :=
  ⟨rfl, Nat.le_refl _, by simp [sdbm], by simp [rbm]⟩

end Constructions
end SoftDeep
