/-!
# Boltzmann machines and their linear regions

The definitions behind the theorems of this library, after Kiwaki's *Soft-Deep Boltzmann Machines*.

Visible units are numbered from 0, and so are hidden units, layer after layer. A vector is a function
of that number. Entries past a machine's size are never read.
-/

open Lean.Grind Std

namespace SoftDeep

/-- An ordered field, such as the rationals or the reals. -/
class OrderedField (K : Type) extends
  Field K, LE K, LT K, LawfulOrderLT K, IsLinearOrder K, OrderedRing K

instance : OrderedField Rat := {}

variable {K : Type} [OrderedField K]

/-- `f 0 + … + f (n - 1)`. -/
def sum (n : Nat) (f : Nat → K) : K :=
  match n with
  | 0 => 0
  | n + 1 => sum n f + f n

/-- The binomial coefficient. -/
def choose : Nat → Nat → Nat
  | _, 0 => 1
  | 0, _ + 1 => 0
  | n + 1, k + 1 => choose n k + choose n (k + 1)

/-- `choose n 0 + … + choose n d`, the number in Theorem 5. -/
def chambers (n : Nat) : Nat → Nat
  | 0 => 1
  | d + 1 => chambers n d + choose n (d + 1)

/-! ## Machines -/

/-- The values of the visible units. -/
abbrev Point (K : Type) := Nat → K

/-- Which hidden units are on. -/
abbrev State := Nat → Bool

/-- A Boltzmann machine with no links between visible units. -/
structure Machine (K : Type) where
  visible : Nat
  hidden : Nat
  visibleBias : Nat → K
  hiddenBias : Nat → K
  /-- `visibleWeight i j` joins hidden unit `i` to visible unit `j`. -/
  visibleWeight : Nat → Nat → K
  /-- `hiddenWeight i j` joins hidden units `i` and `j`. It is read only for `j < i`. -/
  hiddenWeight : Nat → Nat → K

/-- The energy of Eq. 1. Each pair of units counts once. -/
def Machine.energy (m : Machine K) (v : Point K) (h : State) : K :=
  - sum m.visible (fun j => m.visibleBias j * v j)
  - sum m.hidden fun i =>
      if h i then
        m.hiddenBias i
          + sum m.visible (fun j => m.visibleWeight i j * v j)
          + sum i (fun j => if h j then m.hiddenWeight i j else 0)
      else 0

/-! ## Domains and regions -/

/-- A set of points. -/
abbrev Domain (K : Type) := Point K → Prop

/-- Every point. -/
def space (K : Type) : Domain K := fun _ => True

/-- The points with all coordinates between 0 and 1. -/
def box (K : Type) [OrderedField K] : Domain K := fun v => ∀ j, 0 ≤ v j ∧ v j ≤ 1

/-- The binary points. -/
def cube (K : Type) [OrderedField K] : Domain K := fun v => ∀ j, v j = 0 ∨ v j = 1

/-- Two states give the same affine function of the visible units. -/
def Machine.SamePiece (m : Machine K) (g h : State) : Prop :=
  ∀ v, m.energy v g = m.energy v h

/-- At `v`, the affine function of `h` is strictly below all the others. Such a function is a linear
region of the hard-min free energy (Definitions 1 and 3). One that only touches the minimum is none. -/
def Machine.Wins (m : Machine K) (v : Point K) (h : State) : Prop :=
  ∀ g, m.SamePiece g h ∨ m.energy v h < m.energy v g

/-- `m` has at least `n` regions in `D`: so many different affine functions each win somewhere. -/
def Machine.AtLeast (m : Machine K) (D : Domain K) (n : Nat) : Prop :=
  ∃ states : List State, states.length = n
    ∧ (∀ h ∈ states, ∃ v, D v ∧ m.Wins v h)
    ∧ states.Pairwise fun g h => ¬ m.SamePiece g h

/-- `m` has at most `n` regions in `D`. -/
def Machine.AtMost (m : Machine K) (D : Domain K) (n : Nat) : Prop :=
  ∀ k, m.AtLeast D k → k ≤ n

/-- `m` has exactly `n` regions in `D`. -/
def Machine.Exactly (m : Machine K) (D : Domain K) (n : Nat) : Prop :=
  m.AtLeast D n ∧ m.AtMost D n

/-! ## Architectures -/

/-- The numbers of units, and which weights may be non-zero. -/
structure Architecture where
  visible : Nat
  hidden : Nat
  /-- Whether hidden unit `i` may be joined to visible unit `j`. -/
  visibleLink : Nat → Nat → Bool
  /-- Whether hidden units `i` and `j` may be joined. It is read only for `j < i`. -/
  hiddenLink : Nat → Nat → Bool

/-- `m` has the sizes of `a`, and no weight that `a` forbids. -/
structure Machine.Fits (m : Machine K) (a : Architecture) : Prop where
  visible : m.visible = a.visible
  hidden : m.hidden = a.hidden
  visibleWeight : ∀ i < a.hidden, ∀ j < a.visible, a.visibleLink i j = false → m.visibleWeight i j = 0
  hiddenWeight : ∀ i < a.hidden, ∀ j < i, a.hiddenLink i j = false → m.hiddenWeight i j = 0

/-- The layer of hidden unit `i`, given the sizes of the hidden layers. The first is layer 1. -/
def layerOf : List Nat → Nat → Nat
  | [], _ => 1
  | size :: above, i => if i < size then 1 else layerOf above (i - size) + 1

/-- A restricted Boltzmann machine: no two hidden units are joined. -/
def rbm (visible hidden : Nat) : Architecture :=
  { visible, hidden, visibleLink := fun _ _ => true, hiddenLink := fun _ _ => false }

/-- A deep Boltzmann machine: each layer is joined to the one below it. -/
def dbm (visible : Nat) (layers : List Nat) : Architecture :=
  { visible, hidden := layers.sum
    visibleLink := fun i _ => layerOf layers i == 1
    hiddenLink := fun i j => layerOf layers i == layerOf layers j + 1 }

/-- A soft-deep Boltzmann machine: every two layers are joined. -/
def sdbm (visible : Nat) (layers : List Nat) : Architecture :=
  { visible, hidden := layers.sum
    visibleLink := fun _ _ => true
    hiddenLink := fun i j => layerOf layers i != layerOf layers j }

/-- No weights give `a` more than `n` regions in `D`. -/
def Architecture.AtMost (a : Architecture) (D : Domain K) (n : Nat) : Prop :=
  ∀ m : Machine K, m.Fits a → m.AtMost D n

/-- Some weights give `a` at least `n` regions in `D`. -/
def Architecture.Reaches (a : Architecture) (D : Domain K) (n : Nat) : Prop :=
  ∃ m : Machine K, m.Fits a ∧ m.AtLeast D n

/-- The most regions that `a` can have in `D` is `n`. -/
def Architecture.Maximum (a : Architecture) (D : Domain K) (n : Nat) : Prop :=
  a.AtMost D n ∧ a.Reaches D n

end SoftDeep
