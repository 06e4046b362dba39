import SoftDeep.Sums

/-! Counting the patterns that a set of states shows on some units. -/

namespace SoftDeep.Upper

open Classical

def Agree (units : List Nat) (g h : State) : Prop := ∀ i ∈ units, g i = h i

def set (h : State) (u : Nat) (bit : Bool) : State := fun i => if i = u then bit else h i

/-- The states in `S` show at most `n` patterns on `units`. -/
def Patterns (S : State → Prop) (units : List Nat) (n : Nat) : Prop :=
  ∃ l : List State, l.length ≤ n ∧ ∀ h, S h → ∃ g ∈ l, Agree units g h

variable {S T : State → Prop} {us vs ws : List Nat} {a b n : Nat}

theorem Patterns.mono (p : Patterns S us a) (sub : ∀ h, T h → S h) (units : ∀ i ∈ vs, i ∈ us)
    (le : a ≤ b) : Patterns T vs b := by
  obtain ⟨l, len, all⟩ := p
  refine ⟨l, by omega, fun h t => ?_⟩
  obtain ⟨g, mem, agree⟩ := all h (sub h t)
  exact ⟨g, mem, fun i hi => agree i (units i hi)⟩

theorem Patterns.subset (p : Patterns S us a) (sub : ∀ h, T h → S h) : Patterns T us a :=
  p.mono sub (fun _ => id) (Nat.le_refl _)

theorem Patterns.le (p : Patterns S us a) (le : a ≤ b) : Patterns S us b :=
  p.mono (fun _ => id) (fun _ => id) le

theorem Patterns.min (p : Patterns S us a) (q : Patterns S us b) : Patterns S us (min a b) := by
  rw [Nat.min_def]; split <;> assumption

theorem Patterns.none (empty : ∀ h, ¬ S h) : Patterns S us n :=
  ⟨[], by simp, fun h s => (empty h s).elim⟩

theorem Patterns.one (same : ∀ g h, S g → S h → Agree us g h) : Patterns S us 1 := by
  by_cases some : ∃ g, S g
  · obtain ⟨g, s⟩ := some
    exact ⟨[g], by simp, fun h t => ⟨g, by simp, same g h s t⟩⟩
  · exact .none (by grind)

theorem Patterns.union {R : State → Prop} (p : Patterns S us a) (q : Patterns T us b)
    (cover : ∀ h, R h → S h ∨ T h) : Patterns R us (a + b) := by
  obtain ⟨l, _, _⟩ := p
  obtain ⟨k, _, _⟩ := q
  exact ⟨l ++ k, by grind, by grind⟩

theorem Patterns.sum {α} (l : List α) {S : α → State → Prop} {f : α → Nat}
    (each : ∀ x ∈ l, Patterns (S x) us (f x)) :
    Patterns (fun h => ∃ x ∈ l, S x h) us (l.map f).sum := by
  induction l with
  | nil => exact .none (by simp)
  | cons x l ih => exact (each x (by simp)).union (ih (by grind)) (by grind)

theorem Patterns.times {α} (l : List α) {S : α → State → Prop}
    (each : ∀ x ∈ l, Patterns (S x) us b) : Patterns (fun h => ∃ x ∈ l, S x h) us (l.length * b) :=
  (Patterns.sum l each).le (by simp [List.map_const'])

/-- Units on which all the states agree add no pattern. -/
theorem Patterns.extend (p : Patterns S vs b) (g : State) (fixed : ∀ h, S h → Agree us g h)
    (units : ∀ i ∈ ws, i ∈ us ∨ i ∈ vs) : Patterns S ws b := by
  obtain ⟨l, len, all⟩ := p
  refine ⟨l.map fun k i => if i ∈ us then g i else k i, by simpa, fun h s => ?_⟩
  obtain ⟨k, mem, agree⟩ := all h s
  exact ⟨_, List.mem_map_of_mem mem, by have := fixed h s; grind [Agree]⟩

/-- Count the patterns on `us`, and then those on `vs` that go with each. -/
theorem Patterns.fiber (p : Patterns S us a)
    (each : ∀ g, Patterns (fun h => S h ∧ Agree us g h) vs b)
    (units : ∀ i ∈ ws, i ∈ us ∨ i ∈ vs) : Patterns S ws (a * b) := by
  obtain ⟨l, len, all⟩ := p
  exact (Patterns.times l fun g _ => (each g).extend g (fun _ s => s.2) units).mono
    (by grind) (fun _ => id) (Nat.mul_le_mul_right _ len)

theorem Patterns.cons {u : Nat} (bit : Bool) (p : Patterns (fun h => S h ∧ h u = bit) us a)
    (q : Patterns (fun h => S h ∧ h u = !bit) us b) : Patterns S (u :: us) (a + b) :=
  (p.extend (us := [u]) (fun _ => bit) (by grind [Agree]) (by grind)).union
    (q.extend (us := [u]) (fun _ => !bit) (by grind [Agree]) (by grind))
    fun h s => by cases bit <;> simp [s]

theorem Patterns.all (S : State → Prop) (us : List Nat) : Patterns S us (2 ^ us.length) := by
  induction us generalizing S with
  | nil => exact .one (by simp [Agree])
  | cons u us ih => exact (Patterns.cons true (ih _) (ih _)).le (by grind)

/-- Finitely many members of `S` show all its patterns. -/
theorem exists_members (S : State → Prop) (us : List Nat) :
    ∃ l : List State, (∀ g ∈ l, S g) ∧ ∀ h, S h → ∃ g ∈ l, Agree us g h := by
  induction us generalizing S with
  | nil =>
    by_cases some : ∃ g, S g
    · obtain ⟨g, s⟩ := some
      exact ⟨[g], by simpa, by simp [Agree]⟩
    · exact ⟨[], by simp, by grind⟩
  | cons u us ih =>
    obtain ⟨l, l1, l2⟩ := ih fun h => S h ∧ h u = true
    obtain ⟨k, k1, k2⟩ := ih fun h => S h ∧ h u = false
    refine ⟨l ++ k, by grind, fun h s => ?_⟩
    cases e : h u
    · obtain ⟨g, _, _⟩ := k2 h ⟨s, e⟩
      exact ⟨g, by grind, by grind [Agree]⟩
    · obtain ⟨g, _, _⟩ := l2 h ⟨s, e⟩
      exact ⟨g, by grind, by grind [Agree]⟩

/-- Members with different patterns use up one each. -/
theorem Patterns.remove (p : Patterns S us n) (l : List State) (mem : ∀ g ∈ l, S g)
    (differ : l.Pairwise fun g h => ¬ Agree us g h) :
    l.length ≤ n ∧ Patterns (fun h => S h ∧ ∀ g ∈ l, ¬ Agree us g h) us (n - l.length) := by
  induction l with
  | nil => exact ⟨by simp, p.subset (by grind)⟩
  | cons g l ih =>
    rw [List.pairwise_cons] at differ
    obtain ⟨_, k, len, all⟩ := ih (by grind) differ.2
    obtain ⟨x, hx, agree⟩ := all g
      ⟨mem g (by simp), fun h m a => differ.1 h m fun i hi => (a i hi).symm⟩
    obtain ⟨k1, k2, rfl⟩ := List.append_of_mem hx
    refine ⟨by grind, k1 ++ k2, by grind, fun h ⟨s, new⟩ => ?_⟩
    obtain ⟨y, hy, same⟩ := all h ⟨s, by grind⟩
    have : y ≠ x := fun e => new g (by simp) (by grind [Agree])
    exact ⟨y, by grind, same⟩

theorem Patterns.of_length (short : ∀ l : List State, (∀ g ∈ l, S g) →
    (l.Pairwise fun g h => ¬ Agree us g h) → l.length ≤ n) : Patterns S us n := by
  induction n generalizing S with
  | zero => exact .none fun h s => by simpa using short [h] (by simpa) (by simp)
  | succ n ih =>
    by_cases some : ∃ g, S g
    · obtain ⟨g, s⟩ := some
      have rest : Patterns (fun h => S h ∧ ¬ Agree us g h) us n := ih fun l mem differ => by
        simpa using short (g :: l) (by grind) (.cons (fun h m => (mem h m).2) differ)
      exact rest.union (.one (S := Agree us g) (by grind [Agree])) (by grind)
    · exact .none (by grind)

/-- The Sauer–Shelah lemma: no `d + 1` of the units take all their patterns. -/
theorem Patterns.sauer {d : Nat}
    (miss : ∀ ts : List Nat, ts.Sublist us → ts.length = d + 1 → ¬ ∀ p, ∃ h, S h ∧ Agree ts h p) :
    Patterns S us (chambers us.length d) := by
  induction us generalizing S d with
  | nil => simpa using .one (by simp [Agree])
  | cons u us ih =>
    let has (bit : Bool) (g : State) := ∃ h, S h ∧ Agree us h g ∧ h u = bit
    have join {b} (twice : Patterns (fun g => ∀ bit, has bit g) us b) :
        Patterns S (u :: us) (chambers us.length d + b) := by
      obtain ⟨l, len, all⟩ := ih (S := S) fun ts sub => miss ts (sub.cons u)
      have first : Patterns (fun h => S h ∧ (h u = true ↔ has true h)) (u :: us)
          (chambers us.length d) := by
        refine ⟨l.map fun g => set g u (has true g), by simpa, fun h ⟨s, bit⟩ => ?_⟩
        obtain ⟨g, mem, agree⟩ := all h s
        have : has true g ↔ has true h := exists_congr fun x => by grind [Agree]
        exact ⟨_, List.mem_map_of_mem mem, by grind [Agree, set]⟩
      have second := (twice.subset (T := fun h => (∀ bit, has bit h) ∧ h u = false)
        fun _ p => p.1).extend (us := [u]) (ws := u :: us) (fun _ => false) (by simp [Agree])
        (by simp)
      refine first.union second fun h s => ?_
      have : has (h u) h := ⟨h, s, fun _ _ => rfl, rfl⟩
      cases e : h u <;> simp only [Bool.forall_bool] <;> grind
    have grow (ts : List Nat) (sub : ts.Sublist us)
        (full : ∀ p, ∃ g, (∀ bit, has bit g) ∧ Agree ts g p) (p) :
        ∃ h, S h ∧ Agree (u :: ts) h p := by
      obtain ⟨g, both, agree⟩ := full p
      obtain ⟨h, s, _, _⟩ := both (p u)
      exact ⟨h, s, by have := sub.subset; grind [Agree]⟩
    cases d with
    | zero =>
      exact join (b := 0) (.none fun g both =>
        miss [u] (by simp) rfl (grow [] (by simp) fun _ => ⟨g, both, by simp [Agree]⟩))
    | succ d =>
      rw [List.length_cons, chambers_succ_succ]
      exact join (ih fun ts sub len full => miss (u :: ts) (by simpa) (by simpa) (grow ts sub full))

end SoftDeep.Upper
