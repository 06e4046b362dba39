import SoftDeep.Constructions.Rbm
import SoftDeep.FreeEnergy.Definitions
import SoftDeep.Upper.Paper

/-! # The maxima on binary inputs, where an sDBM has no advantage over an RBM -/

namespace SoftDeep

open Constructions Upper

variable {K : Type} [OrderedField K]

/-- Each vertex of the cube gives one region at most. -/
theorem one_region_a_vertex (m : Machine K) : m.AtMost (cube K) (2 ^ m.visible) := by
  rintro _ ⟨states, rfl, win, differ⟩
  have pick (h : State) : ∃ u : State, h ∈ states → m.Wins u.toPoint h := by
    classical
    by_cases mem : h ∈ states
    · obtain ⟨v, binary, wins⟩ := win h mem
      exact ⟨fun j => v j = 1, fun _ => by
        rwa [show State.toPoint _ = v from funext fun j => by
          have := binary j; grind [State.toPoint]]⟩
    · exact ⟨h, by simp [mem]⟩
  obtain ⟨vertex, wins⟩ := Classical.axiomOfChoice pick
  suffices (states.map vertex).length ≤ 2 ^ (List.range m.visible).length by simpa
  refine ((Patterns.all (fun _ => True) _).remove _ (by simp) ?_).1
  refine List.pairwise_map.2 (differ.imp_of_mem fun {g h} hg hh ne agree => ?_)
  have same (w : Nat → K) : sum m.visible (fun j => w j * (vertex g).toPoint j)
      = sum m.visible fun j => w j * (vertex h).toPoint j :=
    sum_congr fun j hj => by simp only [State.toPoint, agree j (by simpa)]
  have first := (wins g hg h).resolve_left fun e => ne fun v => (e v).symm
  have second := (wins h hh g).resolve_left ne
  simp only [Machine.energy, same] at first second
  exact Std.not_gt_of_lt first second

theorem Constructions.atMost_cube {a : Architecture} {n : Nat} (few : a.AtMost (cube K) (2 ^ n)) :
    a.AtMost (cube K) (2 ^ min a.visible n) := fun m fits => by
  rw [Nat.min_def]
  split
  · exact fits.visible ▸ one_region_a_vertex m
  · exact few m fits

/-- On the cube, the most regions is `2 ^ min N₀ N₁` for an RBM and for a DBM, and `2 ^ min N₀ N`
for an sDBM with `N` hidden units. -/
theorem cube_maxima (visible first : Nat) (above : List Nat) :
    (rbm visible first).Maximum (cube K) (2 ^ min visible first)
    ∧ (dbm visible (first :: above)).Maximum (cube K) (2 ^ min visible first)
    ∧ (sdbm visible (first :: above)).Maximum (cube K) (2 ^ min visible (first + above.sum)) :=
  have states (a : Architecture) : a.AtMost (cube K) (2 ^ a.hidden) :=
    fun m fits => fits.hidden ▸ proposition4 m _
  ⟨⟨atMost_cube (states (rbm _ _)), rbm_reaches_cube _ _⟩,
    ⟨atMost_cube (theorem7 _ _ _ _),
      reaches_of_within (rbm_within_dbm _ _ _) (rbm_reaches_cube _ _)⟩,
    ⟨atMost_cube (states (sdbm _ _)),
      reaches_of_within (rbm_within_sdbm _ _) (rbm_reaches_cube _ _)⟩⟩

/-! ## With ties allowed -/

/-- At most `n` different affine functions are lowest somewhere in `D`, alone or tied. -/
def Machine.WeaklyAtMost (m : Machine K) (D : Domain K) (n : Nat) : Prop :=
  ∀ states : List State, (∀ h ∈ states, ∃ v, D v ∧ m.IsLowest v h)
    → (states.Pairwise fun g h => ¬ m.SamePiece g h) → states.length ≤ n

theorem Constructions.weaklyAtMost {m : Machine K} {n : Nat} (D : Domain K)
    (sloped : Sloped m (List.range n)) : m.WeaklyAtMost D (2 ^ n) := by
  intro states lowest differ
  suffices states.length ≤ 2 ^ (List.range n).length by simpa
  refine ((Patterns.all (fun _ => True) _).remove _ (by simp) ?_).1
  refine differ.imp_of_mem fun {g h} hg hh ne agree => ne fun w => ?_
  obtain ⟨v, -, first⟩ := lowest g hg
  obtain ⟨x, -, second⟩ := lowest h hh
  have := first h; have := second g
  have := parallel sloped agree v x; have := parallel sloped agree v w
  clear lowest first second
  grind

/-- Proposition 4 with ties allowed. -/
theorem proposition4_weak (m : Machine K) (D : Domain K) : m.WeaklyAtMost D (2 ^ m.hidden) :=
  weaklyAtMost D (by grind [Sloped])

/-- Theorem 7 with ties allowed. -/
theorem theorem7_weak (visible first : Nat) (above : List Nat) (D : Domain K) (m : Machine K)
    (fits : m.Fits (dbm visible (first :: above))) : m.WeaklyAtMost D (2 ^ first) := by
  have pos (i) : 0 < layerOf above i := by cases above <;> grind [layerOf]
  exact weaklyAtMost D (sloped_of_fits fits fun i _ _ _ => by
    have := pos (i - first); simp only [dbm, layerOf]; grind)

example : (copyingRbm 2 5).AtMost (cube Rat) 4 := one_region_a_vertex _
example : (sdbm 3 [2, 2]).Maximum (cube Rat) 8 := (cube_maxima 3 2 [2]).2.2
example : (dbm 3 [2, 2]).Maximum (cube Rat) 4 := (cube_maxima 3 2 [2]).2.1
example : (copyingRbm 3 2).WeaklyAtMost (cube Rat) 4 := proposition4_weak _ _
example : ∃ m : Machine Rat, m.AtLeast (cube Rat) 4 ∧ m.WeaklyAtMost (cube Rat) 4 :=
  (cube_maxima 3 2 [2]).2.1.2.imp fun m ⟨fits, many⟩ => ⟨many, theorem7_weak 3 2 [2] _ m fits⟩

end SoftDeep
