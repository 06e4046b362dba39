import SoftDeep.Definitions

/-! # Machines and architectures that are given as tables of integers -/

open Lean.Grind

attribute [local instance] Ring.intCast

namespace SoftDeep

variable {K : Type} [OrderedField K]

/-- The parameters of a machine as lists, with one row of weights for each hidden unit. -/
structure Weights where
  visibleBias : List Int
  hiddenBias : List Int
  visibleWeight : List (List Int)
  /-- Row `i` holds the weights to hidden units `0, …, i - 1`. -/
  hiddenWeight : List (List Int)

/-- Entry `(i, j)` of a table, or 0 where it has none. -/
def entry (table : List (List Int)) (i j : Nat) : Int := (table.getD i []).getD j 0

/-- The machine over `K` with these parameters. -/
def Weights.machine (w : Weights) (K : Type) [OrderedField K] : Machine K where
  visible := w.visibleBias.length
  hidden := w.hiddenBias.length
  visibleBias j := (w.visibleBias.getD j 0 : Int)
  hiddenBias i := (w.hiddenBias.getD i 0 : Int)
  visibleWeight i j := (entry w.visibleWeight i j : Int)
  hiddenWeight i j := (entry w.hiddenWeight i j : Int)

/-- The architecture with a 1 for each link that is allowed. The tables are laid out as in `Weights`. -/
def masked (visible hidden : Nat) (visibleLinks hiddenLinks : List (List Int)) : Architecture :=
  { visible, hidden
    visibleLink := fun i j => entry visibleLinks i j != 0
    hiddenLink := fun i j => entry hiddenLinks i j != 0 }

/-- The sizes are those of `a`, and every weight that it forbids is zero. -/
def Weights.within (w : Weights) (a : Architecture) : Bool :=
  w.visibleBias.length = a.visible && w.hiddenBias.length = a.hidden
    && (∀ i < a.hidden, ∀ j < a.visible, a.visibleLink i j = false → entry w.visibleWeight i j = 0)
    && (∀ i < a.hidden, ∀ j < i, a.hiddenLink i j = false → entry w.hiddenWeight i j = 0)

theorem Weights.fits {w : Weights} {a : Architecture} (ok : w.within a = true) :
    (w.machine K).Fits a := by
  simp only [Weights.within, Bool.and_eq_true, decide_eq_true_eq] at ok
  obtain ⟨⟨⟨visible, hidden⟩, first⟩, second⟩ := ok
  exact ⟨visible, hidden,
    fun i hi j hj link => by simp [Weights.machine, first i hi j hj link, Ring.intCast_zero],
    fun i hi j hj link => by simp [Weights.machine, second i hi j hj link, Ring.intCast_zero]⟩

end SoftDeep
