import SoftDeep.Constructions.Gbm

/-!
A DBM whose first layer holds gBMs. A gBM's units must be linked to each other, so each but the
first has a unit in layer 2 that is best as its copy, and carries its links.
-/

namespace SoftDeep

open Lean.Grind Constructions

variable {K : Type} [OrderedField K]

/-- The DBM with layers `(d, n, n - d)`. Unit `n + t` is the copy of unit `d + t`. -/
def copyingDbm (d n : Nat) : Machine K :=
  let a (i : Nat) : K := worth (· % d) (i % d) i
  { visible := d
    hidden := n + (n - d)
    visibleBias := fun _ => 0
    hiddenBias := fun i => if i < n then -3 * a i * (a i - 1) / 2 else 0
    visibleWeight := fun i j => if i < n ∧ j = i % d then a i else 0
    hiddenWeight := fun copy j =>
      let i := d + (copy - n)
      if copy < n then 0
      else if j = i then a i * (a i - 1)
      else if j < i ∧ j % d = i % d then -(a i * a j)
      else 0 }

namespace Constructions

variable {d n : Nat} {g h : State}

/-- The input of the copy of unit `i`. -/
def drive (d : Nat) (h : State) (i : Nat) : K :=
  worth (· % d) (i % d) i
    * ((if h i then worth (· % d) (i % d) i - 1 else 0) - number (· % d) (i % d) i h)

theorem drive_sign (d : Nat) (h : State) (i : Nat) :
    if h i then 0 ≤ (drive d h i : K) else (drive d h i : K) ≤ 0 := by
  have := number_range (K := K) (· % d) (i % d) i h
  split <;> rename_i hi <;> simp only [drive, hi]
  · exact OrderedRing.mul_nonneg (by grind) (by grind)
  · exact OrderedRing.mul_nonpos_of_nonneg_of_nonpos (by grind) (by grind)

theorem drive_of_first {i : Nat} (lt : i < d) : (drive d h i : K) = 0 := by
  have first : ∀ k ≤ i, (worth (· % d) (i % d) k : K) = 1 := by
    intro k le
    induction k with
    | zero => rfl
    | succ k ih =>
      have : k % d ≠ i % d := by rw [Nat.mod_eq_of_lt lt, Nat.mod_eq_of_lt (by omega)]; omega
      simp only [worth, this, if_false, ih (by omega)]
  have := number_range (K := K) (· % d) (i % d) i h
  rw [first i (by omega)] at this
  rw [drive, first i (by omega)]; grind

theorem copyingDbm_input_first (pos : 0 < d) {i : Nat} (lt : i < n) (on : h i) (v : Point K) :
    input (copyingDbm d n) v h i = input (gbms d n (· % d)) v h i - drive d h i := by
  rw [gbms_input (axis := (· % d)) (Nat.mod_lt i pos), input,
    sum_eq_zero (n := i) (by grind [copyingDbm]),
    sum_single (n := (copyingDbm d n).visible) (Nat.mod_lt i pos) (by grind [copyingDbm])]
  simp only [copyingDbm, drive, lt, on, and_self, if_true]
  grind

theorem copyingDbm_input_copy {t : Nat} (lt : t < n - d) (v : Point K) :
    input (copyingDbm d n) v h (n + t) = drive d h (d + t) := by
  have links :
    sum (d + t) (fun j => if h j then (copyingDbm d n : Machine K).hiddenWeight (n + t) j else 0)
      = -worth (· % d) ((d + t) % d) (d + t) * number (· % d) ((d + t) % d) (d + t) h := by
    rw [number, mul_sum]
    exact sum_congr fun j _ => by simp only [copyingDbm, Nat.add_sub_cancel_left]; grind
  rw [input, sum_eq_zero (by grind [copyingDbm]), sum_of_zero_tail (n := d + t + 1) (by omega)
    (by simp only [copyingDbm, Nat.add_sub_cancel_left]; grind), sum_succ, links]
  simp only [copyingDbm, Nat.add_sub_cancel_left, drive]
  grind

/-- What the second layer loses by not being a copy. -/
def loss (d n : Nat) (h : State) : K :=
  sum (n - d) fun t =>
    (if h (d + t) then drive d h (d + t) else 0) - if h (n + t) then drive d h (d + t) else 0

theorem copyingDbm_energy (pos : 0 < d) (v : Point K) (h : State) :
    (copyingDbm d n).energy v h = (gbms d n (· % d)).energy v h + loss d n h := by
  have first : sum n (fun i => if h i then input (copyingDbm d n) v h i else 0)
      = sum n (fun i => if h i then input (gbms d n (· % d)) v h i else 0)
        - sum n (fun i => if h i then drive d h i else 0) := by
    rw [← sum_sub]
    exact sum_congr fun i hi => by have := copyingDbm_input_first (K := K) (h := h) pos hi; grind
  have drives : sum n (fun i => if h i then (drive d h i : K) else 0)
      = sum (n - d) fun t => if h (d + t) then drive d h (d + t) else 0 := by
    by_cases le : d ≤ n
    · obtain ⟨e, rfl⟩ := Nat.exists_eq_add_of_le le
      rw [sum_split, sum_eq_zero (by grind [drive_of_first]), Nat.add_sub_cancel_left]; grind
    · rw [sum_eq_zero (by grind [drive_of_first]), sum_eq_zero (by omega)]
  rw [gbms_energy_eq, energy_eq, sum_eq_zero (by grind [copyingDbm]), loss, sum_sub, ← drives]
  show _ - sum (n + (n - d)) _ = _
  rw [sum_split, first, sum_congr (n := n - d) fun t ht => by rw [copyingDbm_input_copy ht]]
  grind

theorem loss_nonneg (d n : Nat) (h : State) : 0 ≤ (loss d n h : K) :=
  sum_nonneg fun t _ => by have := drive_sign (K := K) d h (d + t); grind

theorem exists_copy (K : Type) [OrderedField K] (d n : Nat) (h : State) :
    ∃ best, SameBelow n best h ∧ (loss d n best : K) = 0 :=
  ⟨fun i => if i < n then h i else h (d + (i - n)), by grind [SameBelow],
    sum_eq_zero fun t _ => by simp only [Nat.add_sub_cancel_left]; grind⟩

end Constructions

theorem copyingDbm_fits (d n : Nat) : (copyingDbm d n : Machine K).Fits (dbm d [n, n - d]) :=
  ⟨rfl, rfl, by grind [copyingDbm, dbm, layerOf], by
    intro i hi j hj
    simp only [dbm, layerOf, copyingDbm, List.sum_cons, List.sum_nil] at hi ⊢
    grind⟩

theorem copyingDbm_atLeast {d : Nat} (pos : 0 < d) (n : Nat) :
    (copyingDbm d n).AtLeast (space K) (2 ^ n) := by
  refine atLeast_pow fun h => ?_
  obtain ⟨best, same, free⟩ := exists_copy K d n h
  have equal {g} (like : SameBelow n g h) (v : Point K) :=
    energy_of_sameBelow (m := gbms d n (· % d)) (v := v) like
  have lowest (g) (differ : ¬ SameBelow n g h) :
    (copyingDbm d n : Machine K).energy (touching (· % d) n h) best
      < (copyingDbm d n).energy (touching (· % d) n h) g := by
    have := gbms_lowest (K := K) (axis := (· % d)) (fun i _ => Nat.mod_lt i pos) differ
    have := loss_nonneg (K := K) d n g
    rw [copyingDbm_energy pos, copyingDbm_energy pos, equal same]; grind
  refine ⟨_, best, trivial, same, fun g => ?_, lowest⟩
  by_cases like : SameBelow n g h
  · simp only [Machine.SamePiece, copyingDbm_energy pos, equal same, equal like, free]
    have := loss_nonneg (K := K) d n g
    by_cases (loss d n g : K) = 0
    · exact .inl (by grind)
    · exact .inr (by grind)
  · exact .inr (lowest g like)

theorem dbm_reaches {d n k : Nat} (pos : 0 < d) (enough : n ≤ d + k) (above : List Nat) :
    (dbm d (n :: k :: above)).Reaches (space K) (2 ^ n) := by
  refine reaches_of_within (a := dbm d [n, n - d]) ⟨rfl, ?_, ?_, ?_⟩
      ⟨_, copyingDbm_fits d n, copyingDbm_atLeast pos n⟩
    <;> simp only [dbm, layerOf, List.sum_cons, List.sum_nil] <;> grind

/-- For each state of its first layer, the least energy of the DBM is the energy of gBM(n). So the
two have the same hard-min free energy. -/
theorem copyingDbm_hardMin (n : Nat) (v : Point K) (h : State) :
    (softdeep n).energy v h ≤ (copyingDbm 1 n).energy v h
    ∧ ∃ g, SameBelow n g h ∧ (copyingDbm 1 n).energy v g = (softdeep n).energy v h := by
  obtain ⟨best, same, free⟩ := exists_copy K 1 n h
  have := loss_nonneg (K := K) 1 n h
  have := energy_of_sameBelow (m := gbms 1 n fun _ => 0) (v := v) same
  simp only [copyingDbm_energy Nat.one_pos, softdeep_eq_gbms, Nat.mod_one]
  exact ⟨by grind, best, same, by grind⟩

example : (softdeep 3).energy (fun _ => (2 : Rat)) (digits 5)
    ≤ (copyingDbm 1 3).energy (fun _ => 2) (digits 5) :=
  (copyingDbm_hardMin 3 _ _).1

end SoftDeep
