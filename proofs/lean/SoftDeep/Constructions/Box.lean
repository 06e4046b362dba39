import SoftDeep.Constructions.Patterns

/-! A substitution for the visible units brings every region into the box. -/

namespace SoftDeep.Constructions

open Lean.Grind

variable {K : Type} [OrderedField K] {m : Machine K} {n : Nat}

/-- `m` with `a * v j + c` in place of each `v j`, up to a constant in the energy. -/
def substituted (m : Machine K) (a c : K) : Machine K :=
  { m with
    visibleBias := fun j => m.visibleBias j * a
    hiddenBias := fun i => m.hiddenBias i + sum m.visible fun j => m.visibleWeight i j * c
    visibleWeight := fun i j => m.visibleWeight i j * a }

theorem substituted_energy {a c : K} {v w : Point K} (at_ : ∀ j < m.visible, w j = a * v j + c)
    (h : State) : (substituted m a c).energy v h
      = m.energy w h + sum m.visible fun j => m.visibleBias j * c := by
  have split (f : Nat → K) : sum m.visible (fun j => f j * w j)
      = sum m.visible (fun j => f j * c) + sum m.visible (fun j => f j * a * v j) := by
    rw [← sum_add]; exact sum_congr fun j hj => by grind
  simp only [Machine.energy, substituted, split, Semiring.add_assoc]
  grind

theorem substituted_samePiece {a c : K} (ne : a ≠ 0) {g h : State} :
    (substituted m a c).SamePiece g h ↔ m.SamePiece g h := by
  refine ⟨fun same w => ?_, fun same v => ?_⟩
  · have e := substituted_energy (m := m) (a := a) (c := c) (v := fun j => (w j - c) / a) (w := w)
      (by grind)
    have := same fun j => (w j - c) / a
    rw [e, e] at this; grind
  · have e := substituted_energy (m := m) (a := a) (c := c) (v := v) fun _ _ => rfl
    rw [e, e, same]

theorem substituted_fits {a : Architecture} (fits : m.Fits a) (b c : K) :
    (substituted m b c).Fits a :=
  ⟨fits.1, fits.2, fun i hi j hj no => by have := fits.3 i hi j hj no; grind [substituted], fits.4⟩

theorem exists_radius (v : Point K) (n : Nat) (least : K) :
    ∃ r, least ≤ r ∧ ∀ j < n, -r ≤ v j ∧ v j ≤ r := by
  induction n with
  | zero => exact ⟨least, by grind⟩
  | succ n ih =>
    obtain ⟨r, _⟩ := ih
    by_cases -r ≤ v n ∧ v n ≤ r
    · exact ⟨r, by grind⟩
    · by_cases 0 ≤ v n
      · exact ⟨v n, by grind⟩
      · exact ⟨-v n, by grind⟩

/-- If all regions meet the box from `c` to `c + a`, the substitution brings them into `box`. -/
theorem substituted_atLeast {a c : K} (pos : 0 < a)
    (regions : m.AtLeast (fun w => ∀ j < m.visible, c ≤ w j ∧ w j ≤ c + a) n) :
    (substituted m a c).AtLeast (box K) n := by
  obtain ⟨states, length, each, distinct⟩ := regions
  have ne : a ≠ 0 := by grind
  refine ⟨states, length, fun h hh => ?_, by simpa only [substituted_samePiece ne] using distinct⟩
  obtain ⟨w, inside, wins⟩ := each h hh
  refine ⟨fun j => if j < m.visible then (w j - c) * a⁻¹ else 0, fun j => ?_, fun g => ?_⟩
  · have := Field.IsOrdered.le_mul_inv_iff_mul_le 0 (w j - c) pos
    have := Field.IsOrdered.lt_mul_inv_iff_mul_lt 1 (w j - c) pos
    grind
  · rw [substituted_samePiece ne, substituted_energy (w := w) (by grind),
      substituted_energy (w := w) (by grind)]
    have := wins g
    grind

theorem reaches_box {a : Architecture} : a.Reaches (space K) n → a.Reaches (box K) n := by
  rintro ⟨m, fits, states, length, each, distinct⟩
  have : ∃ r : K, 1 ≤ r ∧ ∀ h ∈ states, ∃ w, (∀ j < m.visible, -r ≤ w j ∧ w j ≤ r)
      ∧ m.Wins w h := by
    clear length distinct
    induction states with
    | nil => exact ⟨1, by grind, by simp⟩
    | cons h states ih =>
      obtain ⟨r, _, rest⟩ := ih fun g hg => each g (by simp [hg])
      obtain ⟨v, -, wins⟩ := each h (by simp)
      obtain ⟨s, _, inside⟩ := exists_radius v m.visible r
      refine ⟨s, by grind, List.forall_mem_cons.2 ⟨⟨v, inside, wins⟩, fun g hg => ?_⟩⟩
      obtain ⟨w, near, wins⟩ := rest g hg
      exact ⟨w, fun j hj => by have := near j hj; grind, wins⟩
  obtain ⟨r, _, inside⟩ := this
  refine ⟨substituted m (2 * r) (-r), substituted_fits fits _ _,
    substituted_atLeast (by grind) ⟨states, length, fun h hh => ?_, distinct⟩⟩
  obtain ⟨w, near, wins⟩ := inside h hh
  exact ⟨w, fun j hj => by have := near j hj; grind, wins⟩

theorem atLeast_space {D : Domain K} : m.AtLeast D n → m.AtLeast (space K) n :=
  fun ⟨states, length, each, distinct⟩ =>
    ⟨states, length, fun h hh => (each h hh).imp fun _ found => ⟨trivial, found.2⟩, distinct⟩

end SoftDeep.Constructions
