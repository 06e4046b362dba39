import SoftDeep.Upper.Shifted
import SoftDeep.Upper.Stable

/-!
# The layer lemma

With the other units fixed, a layer is an arrangement of hyperplanes. The other units move only its
offsets, and so leave its unbounded chambers as they are.
-/

namespace SoftDeep

open Upper

variable {K : Type} [OrderedField K]

/-- Hidden units that are not joined to each other, and their neighbours without visible links. The
`lifted` neighbours are counted as further dimensions, and the `shifting` ones state by state. -/
structure Stage where
  units : List Nat
  lifted : List Nat
  shifting : List Nat

/-- The units of some stages, and `others`. -/
def Stage.all (stages : List Stage) (others : List Nat) : List Nat :=
  stages.flatMap Stage.units ++ others

/-- The units that `s` may be joined to, if `all` have visible links. -/
def Stage.neighbours (s : Stage) (all : List Nat) : List Nat :=
  s.lifted ++ (all.filter (· ∉ s.units) ++ s.shifting)

/-- The first stage's hyperplanes have `u` unbounded and `b` bounded chambers. The later stages bound
the states that go with an unbounded one. Every state of the later units has room for `2 ^ g * b` more. -/
def layerBound (d : Nat) (others : List Nat) : List Stage → Nat
  | [] => 2 ^ others.length
  | s :: later =>
    let b := choose (s.units.length - 1) (d + s.lifted.length)
    let u := chambers s.units.length (d + s.lifted.length) - b
    u * layerBound d others later + 2 ^ (Stage.all later others).length * (2 ^ s.shifting.length * b)

namespace Upper

variable {m : Machine K} {d : Nat}

/-- A neighbour's value can stand for one more coordinate. -/
theorem Rank.cut_lifted {us : List Nat} (rank : Rank m us d) (lifted : List Nat) :
    ∃ (a : Nat → Nat → K) (b : State → Nat → K), ∀ {vs g h}, Neighbours m us (lifted ++ vs) →
      Stable m h → Agree vs g h → Cut (d + lifted.length) a (b g) us h := by
  suffices ∃ a : Nat → Nat → K, ∀ v h, ∃ w, ∀ i ∈ us, input m v h i
      = dot (d + lifted.length) (a i) w + offset m (fun j => h j && j ∉ lifted) i by
    obtain ⟨a, linear⟩ := this
    refine ⟨a, fun g => offset m fun j => g j && j ∉ lifted, fun {vs g h} near ⟨v, signs⟩ agree => ?_⟩
    obtain ⟨w, same⟩ := linear v h
    refine ⟨w, fun i mem => ?_⟩
    rw [signs i (near i mem).1, same i mem,
      near.offset_eq (g := fun j => h j && j ∉ lifted) (h := fun j => g j && j ∉ lifted)
        (by grind [Agree]) mem]
  induction lifted with
  | nil =>
    obtain ⟨a, linear⟩ := rank
    exact ⟨a, fun v h => (linear v).imp fun w same i mem => by simp [input, same i mem]⟩
  | cons u lifted ih =>
    obtain ⟨a, linear⟩ := ih
    let e := d + lifted.length
    refine ⟨fun i k => if k = e then coupling m i u else a i k, fun v h => ?_⟩
    obtain ⟨w, same⟩ := linear v h
    let x : K := if u < m.hidden ∧ (h u && u ∉ lifted) then 1 else 0
    refine ⟨fun k => if k = e then x else w k, fun i mem => ?_⟩
    have earlier : dot e (fun k => if k = e then coupling m i u else a i k)
        (fun k => if k = e then x else w k) = dot e (a i) w :=
      sum_congr fun k lt => by simp [Nat.ne_of_lt lt]
    have moved (n : Nat) : sum n (fun j => if (h j && j ∉ lifted) then coupling m i j else 0)
        = sum n (fun j => if (h j && j ∉ u :: lifted) then coupling m i j else 0)
          + if u < n ∧ (h u && u ∉ lifted) then coupling m i u else 0 := by
      clear same linear earlier
      induction n with
      | zero => simp [Lean.Grind.Semiring.add_zero]
      | succ n ih => rw [sum_succ, sum_succ, ih]; clear ih; by_cases n = u <;> grind
    rw [same i mem]
    show _ = dot (e + 1) _ _ + _
    rw [dot_succ, earlier]
    simp only [offset, moved, if_true, x, e]
    split <;> grind only

/-- What the layer lemma asks of a stage, if `all` are the units with visible links. -/
structure Staged (m : Machine K) (d : Nat) (all : List Nat) (s : Stage) : Prop where
  nodup : s.units.Nodup
  some : s.units ≠ []
  rank : Rank m s.units d
  near : Neighbours m s.units (s.neighbours all)

theorem patterns_stages {all others : List Nat} (stages : List Stage)
    (each : ∀ s ∈ stages, Staged m d all s) (fixed : List Nat) (f : State)
    (cover : ∀ i ∈ all, i ∈ fixed ∨ i ∈ Stage.all stages others) :
    Patterns (fun h => Stable m h ∧ Agree fixed f h) (Stage.all stages others)
      (layerBound d others stages) := by
  induction stages generalizing fixed f with
  | nil => exact Patterns.all _ _
  | cons s later ih =>
    rw [List.forall_mem_cons] at each
    obtain ⟨⟨nodup, some, rank, near⟩, each⟩ := each
    have split (i) : i ∈ Stage.all (s :: later) others ↔ i ∈ s.units ∨ i ∈ Stage.all later others := by
      simp only [Stage.all, List.flatMap_cons, List.append_assoc, List.mem_append]
    obtain ⟨a, b, cut⟩ := rank.cut_lifted s.lifted
    obtain ⟨shifts, -, every⟩ := Patterns.all (fun _ => True) (all.filter (· ∉ s.units) ++ s.shifting)
    obtain ⟨Shared, shared, rare⟩ := exists_shared (d := d + s.lifted.length) a b shifts nodup some
    let S (h) := Stable m h ∧ Agree fixed f h
    refine Patterns.union (S := fun h => S h ∧ Shared h) (T := fun h => S h ∧ ¬ Shared h) ?_ ?_
      fun h p => (Classical.em (Shared h)).imp (⟨p, ·⟩) (⟨p, ·⟩)
    · refine (shared.subset fun _ p => p.2).fiber (fun g => ?_) fun i => (split i).mp
      refine (ih each (fixed ++ s.units) (fun i => if i ∈ fixed then f i else g i) fun i hi => ?_).subset
        fun h ⟨⟨⟨stable, old⟩, _⟩, new⟩ => ⟨stable, fun i hi => ?_⟩
      · rw [List.mem_append, or_assoc, ← split]; exact cover i hi
      · by_cases mem : i ∈ fixed
        · simpa [mem] using old i mem
        · simpa [mem] using new i ((List.mem_append.mp hi).resolve_left mem)
    · refine (Patterns.all _ _).fiber (vs := s.units) (fun g => ?_) fun i hi => ((split i).mp hi).symm
      refine (Patterns.all _ s.shifting).fiber (vs := s.units) (fun t => ?_) fun _ => .inr
      obtain ⟨shift, mem, same⟩ := every
        (fun j => if j ∈ s.shifting then t j else if j ∈ fixed then f j else g j) trivial
      refine (rare shift mem).subset fun h ⟨⟨⟨⟨stable, old⟩, rare⟩, rest⟩, shifted⟩ =>
        ⟨cut near stable fun j hj => (same j hj).trans ?_, rare⟩
      have := cover j; have := split j; have := old j; have := rest j; have := shifted j
      simp only [List.mem_append, List.mem_filter, decide_eq_true_eq] at hj
      clear ih cut every rare shared each
      grind only

theorem patterns_layer {others : List Nat} {stages : List Stage}
    (each : ∀ s ∈ stages, Staged m d (Stage.all stages others) s) :
    Patterns (Stable m) (Stage.all stages others) (layerBound d others stages) :=
  (patterns_stages stages each [] (fun _ => false) fun _ => .inr).subset fun _ p => ⟨p, by simp [Agree]⟩

end Upper

/-- **Repeated layer lemma.** Let the hidden units with visible links be those of the `stages` and
`others`. Let each stage be joined only to those of them that are not its own, and to its `lifted` and
`shifting` units. Then there are at most `layerBound` regions. -/
theorem repeated_layer_lemma (a : Architecture) (D : Domain K) (stages : List Stage) (others : List Nat)
    (distinct : ∀ s ∈ stages, s.units.Nodup ∧ s.units ≠ [])
    (sloped : ∀ i < a.hidden, ∀ j < a.visible, a.visibleLink i j → i ∈ Stage.all stages others)
    (neighbours : ∀ s ∈ stages, ∀ i ∈ s.units, i < a.hidden ∧
      ∀ j < a.hidden, linked a i j → j ∈ s.neighbours (Stage.all stages others)) :
    a.AtMost D (layerBound a.visible others stages) := fun m fits =>
  atMost_of_patterns D (sloped_of_fits fits sloped) <| patterns_layer fun s mem =>
    ⟨(distinct s mem).1, (distinct s mem).2, fits.visible ▸ rank_visible m _,
      neighbours_of_fits fits (neighbours s mem)⟩

/-- **Layer lemma.** Let the hidden units with visible links be the `n` units `apart` and `m`
`others`. Let the units `apart` be joined to no hidden unit but the `others` and `g` `shifting` ones.
Then there are at most `2 ^ m * (u + 2 ^ g * b)` regions, where `n` hyperplanes in general position have
`u` unbounded and `b` bounded chambers. -/
theorem layer_lemma (a : Architecture) (D : Domain K) (apart others shifting : List Nat)
    (distinct : apart.Nodup ∧ apart ≠ [] ∧ ∀ i ∈ others, i ∉ apart)
    (sloped : ∀ i < a.hidden, ∀ j < a.visible, a.visibleLink i j → i ∈ apart ++ others)
    (neighbours : ∀ i ∈ apart, i < a.hidden ∧ ∀ j < a.hidden, linked a i j → j ∈ others ++ shifting) :
    let b := choose (apart.length - 1) a.visible
    a.AtMost D (2 ^ others.length * (chambers apart.length a.visible - b + 2 ^ shifting.length * b)) := by
  have := repeated_layer_lemma a D [⟨apart, [], shifting⟩] others (by simp [distinct])
    (by simpa [Stage.all] using sloped) fun s mem i hi => by
      rw [List.mem_singleton] at mem
      subst mem
      refine (neighbours i hi).imp id fun near j lt link => ?_
      have := near j lt link
      have := distinct.2.2 j
      simp only [Stage.neighbours, Stage.all]
      clear near neighbours sloped distinct
      grind
  simpa [layerBound, Stage.all, Nat.mul_add, Nat.mul_comm] using this

example : (dbm 2 [4, 1]).AtMost (space Rat) 14 :=
  layer_lemma _ _ [0, 1, 2, 3] [] [4] (by decide) (by decide) (by decide)
example : (dbm 2 [5, 2]).AtMost (space Rat) 30 :=
  repeated_layer_lemma _ _ [⟨[0, 1, 2, 3, 4], [5], [6]⟩] [] (by decide) (by decide) (by decide)
example : (sdbm 2 [3, 3]).AtMost (space Rat) 50 :=
  repeated_layer_lemma _ _ [⟨[0, 1, 2], [], []⟩, ⟨[3, 4, 5], [], []⟩] [] (by decide) (by decide) (by decide)

end SoftDeep
