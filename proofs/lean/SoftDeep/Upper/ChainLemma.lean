import SoftDeep.Upper.Stable

/-!
# The chain lemma

With one visible direction, call a unit *risen* if it is in the state that it takes far along that
direction. With its neighbours fixed, a layer's units rise one by one. So of its states with a given
number risen, only one can have a region.
-/

open Lean.Grind

namespace SoftDeep

/-- A layer of `size` units, `risen` of them risen, joined to `shifting` units of no listed layer. -/
structure Level where
  size : Nat
  shifting : Nat
  risen : Nat

def Level.ways (l : Level) : Nat := choose l.size l.risen

def Level.isPair (l : Level) : Bool := l.size == 2 && l.risen == 1 && l.shifting == 0

/-- The most regions with these numbers of risen units. Any one layer leaves only `2 ^ shifting` of its
ways. Three layers of two, with one unit risen in each, leave only three of their eight states. -/
def mostAt (levels : List Level) : Nat :=
  let states := (levels.map Level.ways).prod
  let most := levels.foldr (fun l most => min most (states / l.ways * 2 ^ l.shifting)) states
  if 3 ≤ levels.countP Level.isPair then min most (states * 3 / 8) else most

/-- The sum of `mostAt` over all numbers of risen units, for layers given as `(size, shifting)`. -/
def chainBound (layers : List (Nat × Nat)) (levels : List Level := []) : Nat :=
  match layers with
  | [] => mostAt levels
  | (size, shifting) :: rest =>
    ((List.range (size + 1)).map fun risen => chainBound rest (⟨size, shifting, risen⟩ :: levels)).sum

/-- Hidden units that are not joined to each other, and their neighbours that are in no layer. -/
structure Layer where
  units : List Nat
  shifting : List Nat

def Layer.sizes (l : Layer) : Nat × Nat := (l.units.length, l.shifting.length)

/-- The units that `l` may be joined to, if `all` are the units of all the layers. -/
def Layer.neighbours (l : Layer) (all : List Nat) : List Nat :=
  all.filter (· ∉ l.units) ++ l.shifting

namespace Upper

open Classical

variable {K : Type} [OrderedField K] {m : Machine K} {slope : Nat → K} {all : List Nat}

noncomputable def risen (slope : Nat → K) (h : State) (i : Nat) : Bool := h i != (slope i < 0)

omit [OrderedField K] in
private theorem xor_inj {x y z : Bool} : (x != z) = (y != z) ↔ x = y := by
  cases x <;> cases y <;> cases z <;> decide

theorem risen_inj {g h : State} {i : Nat} : risen slope g i = risen slope h i ↔ g i = h i := xor_inj

/-- The units `all` are stable in `h`, at some place along the one direction. -/
def OnLine (m : Machine K) (slope : Nat → K) (all : List Nat) (h : State) : Prop :=
  ∃ t, ∀ i ∈ all, h i = true ↔ 0 < slope i * t + offset m h i

/-- `p, q` and `r, s` are the same two values, in some order. -/
abbrev Balanced (p q r s : Bool) : Prop := p = r ∧ q = s ∨ p = s ∧ q = r

/-- Two pairs of states with the same total input cannot raise two units in opposite orders. -/
theorem no_swap {us vs : List Nat} {p q r s : State} {i k : Nat} (near : Neighbours m us vs)
    (sub : ∀ i ∈ us, i ∈ all) (hi : i ∈ us) (hk : k ∈ us)
    (lp : OnLine m slope all p) (lq : OnLine m slope all q) (lr : OnLine m slope all r)
    (ls : OnLine m slope all s) (balanced : ∀ j ∈ vs, Balanced (p j) (q j) (r j) (s j))
    (first : risen slope p i ∧ risen slope q i ∧ !risen slope r i ∧ !risen slope s i)
    (second : risen slope r k ∧ risen slope s k ∧ !risen slope p k ∧ !risen slope q k) : False := by
  have total (i) (mem : i ∈ us) : offset m p i + offset m q i = offset m r i + offset m s i := by
    have := sum_congr (n := m.hidden)
      (f := fun j => (if p j then coupling m i j else 0) + if q j then coupling m i j else 0)
      (g := fun j => (if r j then coupling m i j else 0) + if s j then coupling m i j else 0)
      fun j lt => by
        by_cases near' : j ∈ vs
        · rcases balanced j near' with ⟨x, y⟩ | ⟨x, y⟩ <;> simp [x, y, Semiring.add_comm]
        · simp [(near i mem).2 j lt near']
    rw [sum_add, sum_add] at this
    simp only [offset]; grind only
  have later {w a b c d t u v x : K} {p q r s : Bool} (total : a + b = c + d)
      (hp : p = true ↔ 0 < w * t + a) (hq : q = true ↔ 0 < w * u + b)
      (hr : r = true ↔ 0 < w * v + c) (hs : s = true ↔ 0 < w * x + d)
      (order : (p != (w < 0)) ∧ (q != (w < 0)) ∧ !(r != (w < 0)) ∧ !(s != (w < 0))) :
      v + x < t + u := by
    have sign := @OrderedRing.mul_pos_iff K _ _ _ _ _ _ w (t + u - v - x)
    have sign' := @OrderedRing.mul_pos_iff K _ _ _ _ _ _ (-w) (t + u - v - x)
    by_cases neg : w < 0 <;> simp [neg] at order <;> grind only
  obtain ⟨_, lp⟩ := lp; obtain ⟨_, lq⟩ := lq; obtain ⟨_, lr⟩ := lr; obtain ⟨_, ls⟩ := ls
  have x := later (total i hi) (lp i (sub i hi)) (lq i (sub i hi)) (lr i (sub i hi)) (ls i (sub i hi))
    (by simpa [risen] using first)
  have y := later (total k hk).symm (lr k (sub k hk)) (ls k (sub k hk)) (lp k (sub k hk))
    (lq k (sub k hk)) (by simpa [risen] using second)
  clear later total
  grind only

private theorem exists_swap {f g : Nat → Bool} {us : List Nat} (le : us.countP f ≤ us.countP g)
    {i : Nat} (mem : i ∈ us) (hf : f i) (hg : !g i) : ∃ k ∈ us, g k ∧ !f k := by
  apply byContradiction fun none => ?_
  have below (l : List Nat) (sub : ∀ k ∈ l, k ∈ us) : l.countP g ≤ l.countP f :=
    List.countP_mono_left fun k hk on => by have := sub k hk; grind
  obtain ⟨l, r, rfl⟩ := List.append_of_mem mem
  have := below l (by simp +contextual)
  have := below r (by simp +contextual)
  simp at hg
  simp [hf, hg] at le
  omega

/-- With its neighbours fixed, a layer has one stable state with a given number risen. -/
theorem chain {us vs : List Nat} {g h : State} (near : Neighbours m us vs) (sub : ∀ i ∈ us, i ∈ all)
    (lg : OnLine m slope all g) (lh : OnLine m slope all h) (fixed : Agree vs g h)
    (level : us.countP (risen slope g) = us.countP (risen slope h)) : Agree us g h := by
  have half {g h : State} (lg : OnLine m slope all g) (lh : OnLine m slope all h)
      (fixed : Agree vs g h) (level : us.countP (risen slope g) = us.countP (risen slope h))
      {i} (mem : i ∈ us) (up : risen slope g i) (down : !risen slope h i) : False := by
    obtain ⟨k, hk, up', down'⟩ := exists_swap (Nat.le_of_eq level) mem up down
    exact no_swap near sub mem hk lg lg lh lh (fun j hj => .inl ⟨fixed j hj, fixed j hj⟩)
      ⟨up, up, down, down⟩ ⟨up', up', down', down'⟩
  intro i mem
  have one := half lg lh fixed level mem
  have other := half lh lg (fun j hj => (fixed j hj).symm) level.symm mem
  rw [← risen_inj (slope := slope)]
  revert one other
  cases risen slope g i <;> cases risen slope h i <;> simp

theorem patterns_level (slope : Nat → K) (us : List Nat) (k : Nat) :
    Patterns (fun h => us.countP (risen slope h) = k) us (choose us.length k) := by
  induction us generalizing k with
  | nil => cases k; exact .one (by simp [Agree]); exact .none (by simp)
  | cons u us ih =>
    have down := (ih k).subset (T := fun h => (u :: us).countP (risen slope h) = k ∧ h u = !!decide (slope u < 0))
      fun h ⟨count, bit⟩ => by simpa [List.countP_cons, show risen slope h u = false by simp [risen, bit]] using count
    have up {h : State} (bit : h u = !decide (slope u < 0)) : risen slope h u = true := by simp [risen, bit]
    cases k with
    | zero =>
      exact (Patterns.cons _ (.none (n := 0) fun h ⟨count, bit⟩ => by
        simp [up bit] at count) down).le (by simp)
    | succ k =>
      exact Patterns.cons _ ((ih k).subset fun h ⟨count, bit⟩ => by
        simpa [List.countP_cons, up bit] using count) down

/-- A layer, with the number of its units that are risen. -/
abbrev Placed := Layer × Nat

def level (x : Placed) : Level := ⟨x.1.units.length, x.1.shifting.length, x.2⟩

def unitsOf (ls : List Placed) : List Nat := ls.flatMap (·.1.units)

def states (ls : List Placed) : Nat := ((ls.map level).map Level.ways).prod

/-- The stable states with the given numbers of risen units. -/
def At (m : Machine K) (slope : Nat → K) (all : List Nat) (ls : List Placed) (h : State) : Prop :=
  OnLine m slope all h ∧ ∀ x ∈ ls, x.1.units.countP (risen slope h) = x.2

/-- The layers `ls` hold just the units `all`, and each has only the neighbours that it may. -/
structure Layered (m : Machine K) (all : List Nat) (ls : List Placed) : Prop where
  units : ∀ i, i ∈ all ↔ ∃ x ∈ ls, i ∈ x.1.units
  near : ∀ x ∈ ls, Neighbours m x.1.units (x.1.neighbours all)

variable {ls rest : List Placed}

theorem patterns_states (sub : ∀ x ∈ rest, x ∈ ls) :
    Patterns (At m slope all ls) (unitsOf rest) (states rest) := by
  induction rest with
  | nil => exact .one (by simp [Agree, unitsOf])
  | cons x rest ih =>
    exact ((patterns_level slope x.1.units x.2).subset fun h p => p.2 x (sub x (by simp))).fiber
      (fun _ => (ih fun y hy => sub y (by simp [hy])).subset fun _ p => p.1) (by simp [unitsOf])

private theorem states_perm (perm : ls.Perm rest) : states ls = states rest := by
  unfold states
  induction perm <;> simp_all [Nat.mul_left_comm]

private theorem mem_unitsOf {i : Nat} : i ∈ unitsOf ls ↔ ∃ x ∈ ls, i ∈ x.1.units := List.mem_flatMap

theorem patterns_chain (layered : Layered m all ls) {x : Placed} (perm : ls.Perm (x :: rest)) :
    Patterns (At m slope all ls) all (states rest * 2 ^ x.1.shifting.length) := by
  have mem : x ∈ ls := by simp [perm.mem_iff]
  have cover (i) (hi : i ∈ all) : i ∈ unitsOf rest ∨ i ∈ x.1.units := by
    have := (layered.units i).mp hi
    simp only [perm.mem_iff, List.mem_cons] at this
    obtain ⟨y, rfl | hy, hi⟩ := this
    · exact .inr hi
    · exact .inl (mem_unitsOf.mpr ⟨y, hy, hi⟩)
  refine (patterns_states fun y hy => by simp [perm.mem_iff, hy]).fiber (fun f => ?_) cover
  refine ((Patterns.all _ x.1.shifting).fiber (b := 1) (fun t => .one ?_) fun _ => .inr).le (by simp)
  intro g h ⟨⟨ag, fg⟩, tg⟩ ⟨⟨ah, fh⟩, th⟩
  refine chain (layered.near x mem) (fun i hi => (layered.units i).mpr ⟨x, mem, hi⟩) ag.1 ah.1
    (fun j hj => ?_) ((ag.2 x mem).trans (ah.2 x mem).symm)
  simp only [Layer.neighbours, List.mem_append, List.mem_filter, decide_eq_true_eq] at hj
  rcases hj with ⟨hj, out⟩ | hj
  · have := (cover j hj).resolve_right out
    exact (fg j this).symm.trans (fh j this)
  · exact (tg j hj).symm.trans (th j hj)

/-- A layer of two with one risen unit is a bit, and that bit is a threshold of the other units. -/
theorem pair_is_bit (layered : Layered m all ls) {x : Placed} (mem : x ∈ ls)
    (pair : (level x).isPair) : ∃ bit : State → Bool, ∀ {p q r s},
      At m slope all ls p → At m slope all ls q → At m slope all ls r → At m slope all ls s →
      (Balanced (bit p) (bit q) (bit r) (bit s) → ∀ j ∈ x.1.units, Balanced (p j) (q j) (r j) (s j))
      ∧ ((∀ j ∈ all, j ∉ x.1.units → Balanced (p j) (q j) (r j) (s j)) →
          bit p = bit q → bit r = bit s → bit p = bit r) := by
  have near := layered.near x mem
  have sub (i) (hi : i ∈ x.1.units) := (layered.units i).mpr ⟨x, mem, hi⟩
  simp only [Level.isPair, level, Bool.and_eq_true, beq_iff_eq, List.length_eq_zero_iff] at pair
  obtain ⟨⟨two, one⟩, none⟩ := pair
  obtain ⟨i, k, units⟩ : ∃ i k, x.1.units = [i, k] := by
    match x.1.units, two with | [i, k], _ => exact ⟨i, k, rfl⟩
  have other {h} (at_ : At m slope all ls h) : risen slope h k = !risen slope h i := by
    have := at_.2 x mem
    simp only [units, one, List.countP_cons, List.countP_nil] at this
    revert this
    cases risen slope h i <;> cases risen slope h k <;> simp
  refine ⟨fun h => risen slope h i, fun {p q r s} ap aq ar as => ⟨fun even j hj => ?_, fun even pq rs => ?_⟩⟩
  · simp only [units, List.mem_cons, List.not_mem_nil, or_false] at hj
    suffices Balanced (risen slope p j) (risen slope q j) (risen slope r j) (risen slope s j) by
      simpa only [Balanced, risen_inj] using this
    rcases hj with rfl | rfl
    · exact even
    · simpa [Balanced, other ap, other aq, other ar, other as] using even
  · have swap {i k} (hi : i ∈ x.1.units) (hk : k ∈ x.1.units) :=
      no_swap near sub hi hk ap.1 aq.1 ar.1 as.1 fun j hj => by
        simp [Layer.neighbours, none] at hj
        exact even j hj.1 hj.2
    have first := @swap i k (by simp [units]) (by simp [units])
    have second := @swap k i (by simp [units]) (by simp [units])
    simp only [other ap, other aq, other ar, other as] at first second pq rs ⊢
    rw [← pq, ← rs] at first second
    revert first second
    cases risen slope p i <;> cases risen slope r i <;> simp

/-- Two corners of a cube differ in at least two coordinates. -/
private abbrev Far (a b c x y z : Bool) : Prop := a ≠ x ∧ b ≠ y ∨ a ≠ x ∧ c ≠ z ∨ b ≠ y ∧ c ≠ z

set_option synthInstance.maxSize 1000 in
/-- Four corners, no two of them neighbours, are a parity class. -/
private theorem parity : ∀ a₁ b₁ c₁ a₂ b₂ c₂, Far a₁ b₁ c₁ a₂ b₂ c₂ → a₁ = a₂ →
    ∀ a₃ b₃ c₃, Far a₁ b₁ c₁ a₃ b₃ c₃ → Far a₂ b₂ c₂ a₃ b₃ c₃ →
    ∀ a₄ b₄ c₄, Far a₁ b₁ c₁ a₄ b₄ c₄ → Far a₂ b₂ c₂ a₄ b₄ c₄ → Far a₃ b₃ c₃ a₄ b₄ c₄ →
    Balanced b₁ b₂ b₃ b₄ ∧ Balanced c₁ c₂ c₃ c₄ ∧ a₃ = a₄ ∧ a₁ ≠ a₃ := by
  decide +kernel

/-- The rule for three layers of two. -/
theorem patterns_three (layered : Layered m all ls) {x y z : Placed}
    (perm : ls.Perm (x :: y :: z :: rest))
    (px : (level x).isPair) (py : (level y).isPair) (pz : (level z).isPair) :
    Patterns (At m slope all ls) all (states rest * 3) := by
  have cover (i) (hi : i ∈ all) :
      i ∈ unitsOf rest ∨ i ∈ x.1.units ∨ i ∈ y.1.units ∨ i ∈ z.1.units := by
    have := (layered.units i).mp hi
    simp only [perm.mem_iff, List.mem_cons] at this
    obtain ⟨w, rfl | rfl | rfl | hw, hi⟩ := this <;> try simp only [hi, true_or, or_true]
    exact .inl (mem_unitsOf.mpr ⟨w, hw, hi⟩)
  obtain ⟨a, ha⟩ := pair_is_bit (slope := slope) layered (by simp [perm.mem_iff]) px
  obtain ⟨b, hb⟩ := pair_is_bit (slope := slope) layered (by simp [perm.mem_iff]) py
  obtain ⟨c, hc⟩ := pair_is_bit (slope := slope) layered (by simp [perm.mem_iff]) pz
  refine (patterns_states (rest := rest) fun w hw => by simp [perm.mem_iff, hw]).fiber
    (fun f => .of_length fun l mem differ => ?_) fun _ => .inr
  let S (h) := At m slope all ls h ∧ Agree (unitsOf rest) f h
  have even {p q r s} (hp : S p) (hq : S q) (hr : S r) (hs : S s) (j) (hj : j ∈ all)
      (ex : j ∈ x.1.units → Balanced (a p) (a q) (a r) (a s))
      (ey : j ∈ y.1.units → Balanced (b p) (b q) (b r) (b s))
      (ez : j ∈ z.1.units → Balanced (c p) (c q) (c r) (c s)) : Balanced (p j) (q j) (r j) (s j) := by
    rcases cover j hj with mem | mem | mem | mem
    · simp [Balanced, ← hp.2 j mem, ← hq.2 j mem, ← hr.2 j mem, ← hs.2 j mem]
    · exact (ha hp.1 hq.1 hr.1 hs.1).1 (ex mem) j mem
    · exact (hb hp.1 hq.1 hr.1 hs.1).1 (ey mem) j mem
    · exact (hc hp.1 hq.1 hr.1 hs.1).1 (ez mem) j mem
  have far {g h} (hg : S g) (hh : S h) (differ : ¬ Agree all g h) :
      Far (a g) (b g) (c g) (a h) (b h) (c h) := by
    have even := even hg hg hh hh
    simp only [Balanced, and_self, or_self] at even
    have ea := (ha hg.1 hg.1 hh.1 hh.1).2
    have eb := (hb hg.1 hg.1 hh.1 hh.1).2
    have ec := (hc hg.1 hg.1 hh.1 hh.1).2
    simp only [Balanced, and_self, or_self, forall_const] at ea eb ec
    have ea (p q) := ea fun j hj out => even j hj (absurd · out) (fun _ => p) fun _ => q
    have eb (p q) := eb fun j hj out => even j hj (fun _ => p) (absurd · out) fun _ => q
    have ec (p q) := ec fun j hj out => even j hj (fun _ => p) (fun _ => q) (absurd · out)
    have not (p q r) := differ fun j hj => even j hj (fun _ => p) (fun _ => q) fun _ => r
    revert ea eb ec not
    generalize a g = a₁, b g = b₁, c g = c₁, a h = a₂, b h = b₂, c h = c₂
    revert a₁ b₁ c₁ a₂ b₂ c₂
    decide
  have four {p q r s} (hp : S p) (hq : S q) (hr : S r) (hs : S s) (same : a p = a q)
      (pq : ¬ Agree all p q) (pr : ¬ Agree all p r) (qr : ¬ Agree all q r)
      (ps : ¬ Agree all p s) (qs : ¬ Agree all q s) (rs : ¬ Agree all r s) : False := by
    obtain ⟨eb, ec, same', ne⟩ := parity _ _ _ _ _ _ (far hp hq pq) same _ _ _ (far hp hr pr)
      (far hq hr qr) _ _ _ (far hp hs ps) (far hq hs qs) (far hr hs rs)
    exact ne <| (ha hp.1 hq.1 hr.1 hs.1).2
      (fun j hj out => even hp hq hr hs j hj (absurd · out) (fun _ => eb) fun _ => ec) same same'
  match l with
  | [] | [_] | [_, _] | [_, _, _] => simp
  | p :: q :: r :: s :: _ =>
    simp only [List.pairwise_cons, List.forall_mem_cons] at mem differ
    obtain ⟨hp, hq, hr, hs, _⟩ := mem
    obtain ⟨⟨pq, pr, ps, _⟩, ⟨qr, qs, _⟩, ⟨rs, _⟩, _⟩ := differ
    have symm {g h} (ne : ¬ Agree all g h) : ¬ Agree all h g := fun e => ne fun i hi => (e i hi).symm
    have : a p = a q ∨ a p = a r ∨ a q = a r := by cases a p <;> cases a q <;> cases a r <;> simp
    rcases this with same | same | same
    · exact (four hp hq hr hs same pq pr qr ps qs rs).elim
    · exact (four hp hr hq hs same pr pq (symm qr) ps rs qs).elim
    · exact (four hq hr hp hs same qr (symm pq) (symm pr) qs rs ps).elim

theorem patterns_mostAt (layered : Layered m all ls) :
    Patterns (At m slope all ls) all (mostAt (ls.map level)) := by
  have plain : Patterns (At m slope all ls) all (states ls) :=
    (patterns_states fun _ => id).mono (fun _ => id)
      (fun i hi => mem_unitsOf.mpr ((layered.units i).mp hi)) (Nat.le_refl _)
  have cons (x rest) : states (x :: rest) = (level x).ways * states rest := rfl
  have each (some : List Placed) (sub : ∀ x ∈ some, x ∈ ls) : Patterns (At m slope all ls) all
      ((some.map level).foldr (fun l most => min most (states ls / l.ways * 2 ^ l.shifting))
        (states ls)) := by
    induction some with
    | nil => exact plain
    | cons x some ih =>
      refine (ih fun y hy => sub y (by simp [hy])).min ?_
      obtain ⟨l, r, split⟩ := List.append_of_mem (sub x (by simp))
      have perm : ls.Perm (x :: (l ++ r)) := split ▸ List.perm_middle
      rcases Nat.eq_zero_or_pos (level x).ways with zero | pos
      · exact plain.le (by simp [states_perm perm, cons, zero])
      · rw [states_perm perm, cons, Nat.mul_div_cancel_left _ pos]
        exact patterns_chain layered perm
  unfold mostAt
  split
  case isFalse => exact each ls fun _ => id
  rename_i three
  refine (each ls fun _ => id).min ?_
  rw [List.countP_map, List.countP_eq_length_filter] at three
  have perm := (List.filter_append_perm (Level.isPair ∘ level) ls).symm
  have pairs (x) (mem : x ∈ ls.filter (Level.isPair ∘ level)) := (List.mem_filter.mp mem).2
  generalize ls.filter (Level.isPair ∘ level) = found at three perm pairs
  match found, three with
  | x :: y :: z :: _, _ =>
    simp only [List.forall_mem_cons] at pairs
    obtain ⟨px, py, pz, _⟩ := pairs
    have two {l : Level} (pair : l.isPair) : l.ways = 2 := by
      simp [Level.isPair] at pair
      simp [Level.ways, pair, choose]
    refine (patterns_three layered perm px py pz).le ?_
    show _ ≤ states ls * 3 / 8
    simp only [states_perm perm, List.cons_append, cons, two px, two py, two pz, List.append_eq]
    omega

theorem patterns_chainBound (layers : List Layer) (ls : List Placed)
    (layered : ∀ placed : List Placed, (∀ l, l ∈ placed.map (·.1) ↔ l ∈ layers ∨ l ∈ ls.map (·.1)) →
      Layered m all placed) :
    Patterns (At m slope all ls) all (chainBound (layers.map Layer.sizes) (ls.map level)) := by
  induction layers generalizing ls with
  | nil => exact patterns_mostAt (layered ls (by simp))
  | cons l layers ih =>
    refine (Patterns.sum (List.range (l.units.length + 1)) fun k _ => ih ((l, k) :: ls)
      fun placed same => layered placed fun x => ?_).subset fun h at_ => ?_
    · rw [same]; simp only [List.map_cons, List.mem_cons]; grind only
    · exact ⟨_, List.mem_range.mpr (Nat.lt_succ_of_le List.countP_le_length), at_.1,
        List.forall_mem_cons.mpr ⟨rfl, at_.2⟩⟩

theorem patterns_layers {layers : List Layer} (rank : Rank m (layers.flatMap Layer.units) 1)
    (near : ∀ l ∈ layers, Neighbours m l.units (l.neighbours (layers.flatMap Layer.units))) :
    Patterns (Stable m) (layers.flatMap Layer.units) (chainBound (layers.map Layer.sizes)) := by
  obtain ⟨a, linear⟩ := rank
  refine (patterns_chainBound (m := m) (slope := fun i => a i 0) layers [] fun placed same => ?_).subset ?_
  · simp only [List.mem_map, List.not_mem_nil, false_and, exists_false, or_false] at same
    refine ⟨fun i => ?_, fun x mem => near _ ((same _).mp ⟨x, mem, rfl⟩)⟩
    simp only [List.mem_flatMap, ← same]
    grind only
  · intro h ⟨v, signs⟩
    obtain ⟨w, same⟩ := linear v
    refine ⟨⟨w 0, fun i mem => ?_⟩, by simp⟩
    obtain ⟨l, hl, hi⟩ := List.mem_flatMap.mp mem
    rw [signs i (near l hl i hi).1, input, same i mem]
    simp only [dot, sum, AddCommMonoid.zero_add]

end Upper

open Upper

variable {K : Type} [OrderedField K]

/-- **Chain lemma**, with its rule for three layers of two. Let there be one visible unit, and let the
`layers` hold all the hidden units that are joined to it. Let each be joined only to the other layers
and to its `shifting` units. Then there are at most `chainBound` regions. -/
theorem chain_lemma (a : Architecture) (D : Domain K) (layers : List Layer) (one : a.visible = 1)
    (sloped : ∀ i < a.hidden, ∀ j < a.visible, a.visibleLink i j → i ∈ layers.flatMap Layer.units)
    (neighbours : ∀ l ∈ layers, ∀ i ∈ l.units, i < a.hidden ∧
      ∀ j < a.hidden, linked a i j → j ∈ l.neighbours (layers.flatMap Layer.units)) :
    a.AtMost D (chainBound (layers.map Layer.sizes)) := fun m fits =>
  atMost_of_patterns D (sloped_of_fits fits sloped) <|
    patterns_layers (one ▸ fits.visible ▸ rank_visible m _)
      fun l mem => neighbours_of_fits fits (neighbours l mem)

/-- The sDBM with one visible unit and three layers of two has at most 35 regions, and not 36. -/
theorem three_layers_of_two (D : Domain K) : (sdbm 1 [2, 2, 2]).AtMost D 35 :=
  chain_lemma _ D [⟨[0, 1], []⟩, ⟨[2, 3], []⟩, ⟨[4, 5], []⟩] rfl (by decide) (by decide)

example : (dbm 1 [4, 2]).AtMost (space Rat) 14 :=
  chain_lemma _ _ [⟨[0, 1, 2, 3], [4, 5]⟩] rfl (by decide) (by decide)

end SoftDeep
