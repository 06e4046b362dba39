import SoftDeep.Upper.Hyperplanes

/-!
Arrangements that differ only in their offsets share their unbounded chambers.

A small change of the normals loses no pattern and puts them in general position. Then at least
`central n d` patterns occur far from the origin, whatever the offsets are, and each arrangement has
room for only `choose (n - 1) d` others.
-/

open Lean.Grind

namespace SoftDeep.Upper

open Classical

variable {K : Type} [OrderedField K] {d : Nat} {us : List Nat}

/-! ## Small changes -/

/-- `P` holds for all small enough positive numbers. -/
def Small (P : K → Prop) : Prop := ∃ δ, 0 < δ ∧ ∀ ε, 0 < ε → ε ≤ δ → P ε

theorem Small.mono {P Q : K → Prop} (p : Small P) (imp : ∀ ε, 0 < ε → P ε → Q ε) : Small Q := by
  obtain ⟨δ, pos, all⟩ := p
  exact ⟨δ, pos, fun ε low high => imp ε low (all ε low high)⟩

theorem Small.of_pos {P : K → Prop} (all : ∀ ε, 0 < ε → P ε) : Small P :=
  ⟨1, by grind, fun ε pos _ => all ε pos⟩

theorem Small.and {P Q : K → Prop} (p : Small P) (q : Small Q) : Small fun ε => P ε ∧ Q ε := by
  obtain ⟨δ, _, first⟩ := p
  obtain ⟨γ, _, second⟩ := q
  exact ⟨if δ ≤ γ then δ else γ, by grind,
    fun ε pos le => ⟨first ε pos (by grind), second ε pos (by grind)⟩⟩

theorem Small.all {α} {l : List α} {P : α → K → Prop} (each : ∀ x ∈ l, Small (P x)) :
    Small fun ε => ∀ x ∈ l, P x ε := by
  induction l with
  | nil => exact .of_pos (by simp)
  | cons x l ih =>
    exact ((each x (by simp)).and (ih fun y m => each y (by simp [m]))).mono fun _ _ p => by simpa

theorem Small.exists {P : K → Prop} (p : Small P) : ∃ ε, 0 < ε ∧ P ε := by
  obtain ⟨δ, pos, all⟩ := p
  exact ⟨δ, pos, all δ pos (by grind)⟩

private theorem small_pos {x : K} (pos : 0 < x) (y : K) : Small fun ε => 0 < x + ε * y := by
  by_cases sign : 0 ≤ y
  · exact .of_pos fun ε p => by have := OrderedRing.mul_nonneg (a := ε) (by grind) sign; grind
  · refine ⟨x * (-2 * y)⁻¹, OrderedRing.mul_pos pos (Field.IsOrdered.inv_pos_iff.mpr (by grind)),
      fun ε _ le => ?_⟩
    have := (Field.IsOrdered.le_mul_inv_iff_mul_le ε x (c := -2 * y) (by grind)).mp le
    clear le
    grind

theorem Side.small {bit : Bool} {x : K} (side : Side bit x) (y : K) :
    Small fun ε => Side bit (x + ε * y) := by
  cases bit
  · exact (small_pos (x := -x) (by grind [Side]) (-y)).mono (by grind [Side])
  · exact small_pos side y

private theorem small_ne {x y : K} (one : x ≠ 0 ∨ y ≠ 0) : Small fun ε => x + ε * y ≠ 0 := by
  by_cases zero : x = 0
  · exact .of_pos fun ε pos => by have : ε ≠ 0 := (by grind); grind
  · exact (Side.small (bit := 0 < x) (x := x) (by grind [Side]) y).mono (by grind [Side])

/-! ## General position -/

/-- Fewer than `d` linear forms in `d` variables have a common zero besides the origin. -/
theorem exists_kernel (a : Nat → Nat → K) (few : us.length < d) :
    ∃ w, (∃ k < d, w k ≠ 0) ∧ ∀ i ∈ us, dot d (a i) w = 0 := by
  induction d generalizing a us with
  | zero => omega
  | succ d ih =>
    have last (r w : Nat → K) (t : K) :
        dot (d + 1) r (fun k => if k = d then t else w k) = dot d r w + r d * t := by
      simp only [dot_succ, if_true]
      congr 1
      exact sum_congr fun k lt => by simp [Nat.ne_of_lt lt]
    by_cases pivot : ∃ u ∈ us, a u d ≠ 0
    · obtain ⟨u, mem, nonzero⟩ := pivot
      obtain ⟨w, ⟨k, lt, ne⟩, zero⟩ := ih (us := us.erase u)
        (fun i k => a i k + (- a i d / a u d) * a u k) (by grind)
      refine ⟨fun k => if k = d then - dot d (a u) w / a u d else w k,
        ⟨k, by omega, by simpa [Nat.ne_of_lt lt]⟩, fun i hi => ?_⟩
      rw [last]
      clear last ih
      by_cases e : i = u
      · subst e; clear zero; grind
      · have := zero i ((List.mem_erase_of_ne e).mpr hi)
        rw [dot_add_left] at this
        clear zero
        grind
    · refine ⟨fun k => if k = d then 1 else 0, ⟨d, by omega, by grind⟩, fun i hi => ?_⟩
      rw [last _ fun _ => 0, dot, sum_eq_zero (by grind)]
      grind

/-- Any `d` of the entries `us` take all values on `V`. -/
def Free (V : (Nat → K) → Prop) (d : Nat) (us : List Nat) : Prop :=
  ∀ ts : List Nat, ts.Sublist us → ts.length ≤ d → ∀ c : Nat → K, ∃ x, V x ∧ ∀ i ∈ ts, x i = c i

/-- The values of the linear forms `a`. -/
def Values (d : Nat) (a : Nat → Nat → K) (x : Nat → K) : Prop := ∃ w, ∀ i, x i = dot d (a i) w

private def sublists : List Nat → List (List Nat)
  | [] => [[]]
  | u :: us => sublists us ++ (sublists us).map (u :: ·)

private theorem mem_sublists {ts : List Nat} (sub : ts.Sublist us) : ts ∈ sublists us := by
  induction sub <;> simp_all [sublists]

/-- A property of the normals that small changes keep also holds in general position. -/
theorem exists_general {P : (Nat → Nat → K) → Prop} {a : Nat → Nat → K} (holds : P a)
    (kept : ∀ a (e : Nat → Nat → K), P a → Small fun ε => P fun i k => a i k + ε * e i k)
    (nodup : us.Nodup) : ∃ a, P a ∧ Free (Values d a) d us := by
  induction us with
  | nil => exact ⟨a, holds, fun ts sub _ _ => ⟨_, ⟨fun _ => 0, fun _ => rfl⟩, by simp_all⟩⟩
  | cons u us ih =>
    rw [List.nodup_cons] at nodup
    obtain ⟨a, holds, free⟩ := ih nodup.2
    -- Move normal `u` out of the span of any few others, one span at a time.
    have avoid (l : List (List Nat)) : ∃ b, P b ∧ (∀ i ≠ u, b i = a i) ∧ ∀ ts ∈ l, ts.length < d →
        ∃ w, dot d (b u) w ≠ 0 ∧ ∀ i ∈ ts, dot d (a i) w = 0 := by
      induction l with
      | nil => exact ⟨a, holds, by simp⟩
      | cons ts l ih =>
        obtain ⟨b, holds, same, off⟩ := ih
        by_cases few : ts.length < d
        case neg => exact ⟨b, holds, same, by simpa [few] using off⟩
        obtain ⟨w, ⟨k, lt, ne⟩, zero⟩ := exists_kernel a few
        let e (i j : Nat) : K := if i = u ∧ j = k then 1 else 0
        have moves : dot d (e u) w ≠ 0 := by
          rw [dot, sum_single lt fun j _ ne => by simp [e, ne, Semiring.zero_mul]]
          simpa [e, Semiring.one_mul]
        have all := Small.all (l := ts :: l) (P := fun ts ε => ts.length < d →
            ∃ w, dot d (b u) w + ε * dot d (e u) w ≠ 0 ∧ ∀ i ∈ ts, dot d (a i) w = 0) fun t mem => by
          rcases List.mem_cons.mp mem with rfl | mem
          · exact (small_ne (.inr moves)).mono fun _ _ p _ => ⟨w, p, zero⟩
          · by_cases few : t.length < d
            · obtain ⟨x, ne, zero⟩ := off t mem few
              exact (small_ne (.inl ne)).mono fun _ _ p _ => ⟨x, p, zero⟩
            · exact .of_pos fun _ _ p => (few p).elim
        obtain ⟨ε, _, holds, all⟩ := ((kept b e holds).and all).exists
        refine ⟨_, holds, fun i ne => funext fun j => ?_, by simpa only [dot_add_left] using all⟩
        simp [e, ne, same i ne, Semiring.mul_zero, Semiring.add_zero]
    obtain ⟨b, holds, same, off⟩ := avoid (sublists us)
    have old {ts i} (sub : List.Sublist ts us) (mem : i ∈ ts) : b i = a i :=
      same i fun e => nodup.1 (e ▸ sub.subset mem)
    refine ⟨b, holds, fun ts sub len c => ?_⟩
    rw [List.sublist_cons_iff] at sub
    rcases sub with sub | ⟨ts, rfl, sub⟩
    · obtain ⟨x, ⟨w, value⟩, solves⟩ := free ts sub len c
      exact ⟨_, ⟨w, fun _ => rfl⟩, fun i mem => by rw [old sub mem, ← value, solves i mem]⟩
    · obtain ⟨x, ⟨w, value⟩, solves⟩ := free ts sub (Nat.le_of_succ_le len) c
      obtain ⟨y, ne, zero⟩ := off ts (mem_sublists sub) len
      refine ⟨_, ⟨fun k => w k + ((c u - dot d (b u) w) / dot d (b u) y) * y k, fun _ => rfl⟩,
        fun i mem => ?_⟩
      rw [dot_add_right]
      rcases List.mem_cons.mp mem with rfl | mem
      · generalize dot d (b i) y = t at ne
        rw [Field.div_eq_mul_inv, Semiring.mul_assoc, Field.inv_mul_cancel ne]
        grind only
      · rw [old sub mem, zero i mem, ← value, solves i mem, Semiring.mul_zero, Semiring.add_zero]

/-! ## The unbounded chambers -/

/-- The chambers of `n` hyperplanes through the origin, in general position in `d` dimensions. -/
def central : Nat → Nat → Nat
  | 0, _ => 1
  | _ + 1, 0 => 0
  | n + 1, d + 1 => central n (d + 1) + central n d

theorem central_add_choose : ∀ n d, central (n + 1) d + choose n d = chambers (n + 1) d
  | n, 0 => by simp [central, chambers]
  | 0, d + 1 => by simp [central, choose, chambers_succ_succ]
  | n + 1, d + 1 => by
    have := central_add_choose n d
    have := central_add_choose n (d + 1)
    rw [central, choose, chambers_succ_succ]; omega

/-- A free linear space shows at least `central` patterns of strict signs. -/
theorem exists_central {V : (Nat → K) → Prop}
    (linear : ∀ x y (c : K), V x → V y → V fun i => x i + c * y i) (free : Free V d us)
    (nodup : us.Nodup) : ∃ l : List State, l.length = central us.length d
      ∧ (∀ h ∈ l, ∃ x, V x ∧ ∀ i ∈ us, Side (h i) (x i))
      ∧ l.Pairwise fun g h => ¬ Agree us g h := by
  induction us generalizing V d with
  | nil =>
    obtain ⟨x, mem, _⟩ := free [] (by simp) (by simp) fun _ => 0
    exact ⟨[fun _ => true], rfl, fun _ _ => ⟨x, mem, by simp⟩, by simp⟩
  | cons u us ih =>
    cases d with
    | zero => exact ⟨[], rfl, by simp, by simp⟩
    | succ d =>
    rw [List.nodup_cons] at nodup
    have old {i} (mem : i ∈ us) : i ≠ u := fun e => nodup.1 (e ▸ mem)
    obtain ⟨l, lenl, meml, differl⟩ := ih linear (fun ts sub => free ts (sub.cons u)) nodup.2
    obtain ⟨k, lenk, memk, differk⟩ := ih (V := fun x => V x ∧ x u = 0) (d := d)
      (fun x y c hx hy => ⟨linear x y c hx.1 hy.1, by
        simp [hx.2, hy.2, Semiring.mul_zero, Semiring.add_zero]⟩)
      (fun ts sub len c => by
        obtain ⟨x, mem, solves⟩ := free (u :: ts) (by simpa) (by simpa) fun i => if i = u then 0 else c i
        exact ⟨x, ⟨mem, by simpa using solves u (by simp)⟩,
          fun i hi => by simpa [old (sub.subset hi)] using solves i (by simp [hi])⟩) nodup.2
    let has (bit : Bool) (h : State) := ∃ x, V x ∧ Side bit (x u) ∧ ∀ i ∈ us, Side (h i) (x i)
    -- A pattern on the hyperplane of `u` goes on to both sides of it.
    have both (h : State) (x) (mem : V x) (zero : x u = 0) (sides : ∀ i ∈ us, Side (h i) (x i))
        (bit) : has bit h := by
      obtain ⟨y, hy, solves⟩ := free [u] (by simp) (by simp) fun _ => if bit then 1 else -1
      obtain ⟨ε, pos, sides⟩ := (Small.all fun i mem => (sides i mem).small (y i)).exists
      refine ⟨_, linear x y ε mem hy, ?_, sides⟩
      simp only [zero, solves u (by simp)]
      cases bit <;> simp only [Side] <;> grind only
    have grown (h bit) (p : has bit h) : ∃ x, V x ∧ ∀ i ∈ u :: us, Side (set h u bit i) (x i) := by
      obtain ⟨x, mem, side, sides⟩ := p
      exact ⟨x, mem, List.forall_mem_cons.mpr
        ⟨by simpa [set], fun i hi => by simpa [set, old hi] using sides i hi⟩⟩
    have shrunk {g h p q} (agree : Agree (u :: us) (set g u p) (set h u q)) : Agree us g h :=
      fun i hi => by simpa [set, old hi] using agree i (by simp [hi])
    refine ⟨l.map (fun h => set h u (has true h)) ++ k.map (set · u false),
      by simp [central, lenl, lenk], ?_, ?_⟩
    · simp only [List.forall_mem_append, List.forall_mem_map]
      refine ⟨fun h mem => grown _ _ ?_, fun h mem => grown _ _ ?_⟩
      · by_cases above : has true h
        · simp [above]
        · obtain ⟨x, hx, sides⟩ := meml h mem
          rw [decide_eq_false above]
          by_cases zero : x u = 0
          · exact both h x hx zero sides _
          · have : ¬ 0 < x u := fun pos => above ⟨x, hx, pos, sides⟩
            exact ⟨x, hx, show x u < 0 by grind only, sides⟩
      · obtain ⟨x, hx, sides⟩ := memk h mem
        exact both h x hx.1 hx.2 sides _
    · simp only [List.pairwise_append, List.pairwise_map, List.forall_mem_map]
      refine ⟨differl.imp (mt shrunk), differk.imp (mt shrunk), fun g _ h mem agree => ?_⟩
      obtain ⟨x, hx, sides⟩ := memk h mem
      have : has true g := both g x hx.1 hx.2 (fun i hi => shrunk agree i hi ▸ sides i hi) _
      simpa [set, this] using agree u (by simp)

/-- Arrangements with the same normals, and one offset vector for each member of `shifts`. Beyond some
patterns that they share, each has few. -/
theorem exists_shared {α} (a : Nat → Nat → K) (b : α → Nat → K) (shifts : List α)
    (nodup : us.Nodup) (some : us ≠ []) : ∃ Shared : State → Prop,
      Patterns Shared us (chambers us.length d - choose (us.length - 1) d)
      ∧ ∀ t ∈ shifts, Patterns (fun h => Cut d a (b t) us h ∧ ¬ Shared h) us (choose (us.length - 1) d) := by
  obtain ⟨members, spec⟩ := axiomOfChoice fun t => exists_members (Cut d a (b t) us) us
  let P (γ : K) (a : Nat → Nat → K) := ∀ t ∈ shifts, ∀ h ∈ members t, ∃ w,
    ∀ i ∈ us, Side (h i) (dot d (a i) w + b t i + γ * -1)
  -- Lower the offsets a little, so that no input is zero.
  obtain ⟨γ, _, strict⟩ : ∃ γ, 0 < γ ∧ P γ a :=
      Small.exists <| Small.all fun t _ => Small.all fun h mem => by
    obtain ⟨w, signs⟩ := (spec t).1 h mem
    refine (Small.all fun i hi => ?_).mono fun _ _ sides => ⟨w, sides⟩
    have sign := signs i hi
    cases e : h i <;> simp only [e, Bool.false_eq_true, false_iff, true_iff] at sign
    · exact .of_pos fun ε pos => show _ < 0 by grind only
    · exact Side.small (bit := true) sign _
  obtain ⟨a, strict, free⟩ := exists_general (d := d) (P := P γ) strict (nodup := nodup)
    fun a e holds => Small.all fun t ht => Small.all fun h mem => by
      obtain ⟨w, sides⟩ := holds t ht h mem
      refine (Small.all fun i hi => (sides i hi).small (dot d (e i) w)).mono
        fun ε _ sides => ⟨w, fun i hi => cast (congrArg _ ?_) (sides i hi)⟩
      rw [dot_add_left]; grind only
  obtain ⟨far, len, signs, differ⟩ := exists_central (fun x y c ⟨v, hv⟩ ⟨w, hw⟩ =>
    ⟨fun k => v k + c * w k, fun i => by simp only [dot_add_right, hv, hw]⟩) free nodup
  have sign {bit : Bool} {x : K} (side : Side bit x) : bit = true ↔ 0 < x := by grind only [Side]
  have shared (c : Nat → K) (h) (mem : h ∈ far) : Cut d a c us h := by
    obtain ⟨x, ⟨w, value⟩, sides⟩ := signs h mem
    obtain ⟨ε, pos, sides⟩ := (Small.all fun i hi => (sides i hi).small (c i)).exists
    refine ⟨fun k => ε⁻¹ * w k, fun i hi => sign (cast (congrArg _ ?_)
      ((sides i hi).mul (Field.IsOrdered.inv_pos_iff.mpr pos)))⟩
    have : ε ≠ 0 := by grind only
    rw [dot_mul_right, value]; grind only
  have total : far.length + choose (us.length - 1) d = chambers us.length d := by
    cases us with
    | nil => contradiction
    | cons u us => exact len ▸ central_add_choose _ _
  refine ⟨fun h => ∃ g ∈ far, Agree us g h, ⟨far, by omega, fun _ => id⟩, fun t ht => ?_⟩
  obtain ⟨l, short, covers⟩ :=
    ((patterns_cut a (fun i => b t i + γ * -1) nodup).remove far (shared _) differ).2
  refine ⟨l, by omega, fun h ⟨cut, rare⟩ => ?_⟩
  obtain ⟨g, mem, agree⟩ := (spec t).2 h cut
  obtain ⟨w, sides⟩ := strict t ht g mem
  obtain ⟨f, mem, same⟩ := covers g
    ⟨⟨w, fun i hi => sign (Semiring.add_assoc (α := K) .. ▸ sides i hi)⟩,
      fun f hf like => rare ⟨f, hf, fun i hi => (like i hi).trans (agree i hi)⟩⟩
  exact ⟨f, mem, fun i hi => (same i hi).trans (agree i hi)⟩

end SoftDeep.Upper
