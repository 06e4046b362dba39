import SoftDeep.Constructions.Dbm
import SoftDeep.Constructions.Rbm
import SoftDeep.Upper.LayerLemma

/-!
# Each unit of a DBM's second layer doubles the regions

The first layer holds an RBM in general position, and a gBM that spells a number `s`. The second layer
copies the gBM's units, and moves the RBM by `s` along the first axis. So each region of the gBM holds
a whole translate of the RBM. The copying outweighs the gBM, and the gBM outweighs the RBM.
-/

namespace SoftDeep

open Lean.Grind Constructions

attribute [local instance] Semiring.natCast

variable {K : Type} [OrderedField K]

namespace Constructions

variable {d n m : Nat} {g h : State}

/-- A DBM with layers `(d, n, m)`. `u k i` joins unit `k` of layer 2 to unit `i` of layer 1. -/
def twoLayers (d n m : Nat) (b : Nat → K) (w u : Nat → Nat → K) (c : K) : Machine K where
  visible := d
  hidden := n + m
  visibleBias _ := 0
  hiddenBias i := if i < n then b i else c
  visibleWeight i j := if i < n then w i j else 0
  hiddenWeight k i := if n ≤ k ∧ i < n then u (k - n) i else 0

theorem twoLayers_fits (b : Nat → K) (w u : Nat → Nat → K) (c : K) :
    (twoLayers d n m b w u c).Fits (dbm d [n, m]) :=
  ⟨rfl, rfl, by grind [twoLayers, dbm, layerOf], by
    intro i hi j hj
    simp only [dbm, layerOf, twoLayers, List.sum_cons, List.sum_nil] at hi ⊢
    grind⟩

theorem twoLayers_energy (b : Nat → K) (w u : Nat → Nat → K) (c : K) (v : Point K) (h : State) :
    (twoLayers d n m b w u c).energy v h =
      - sum n (fun i => if h i then b i + sum d (fun j => w i j * v j)
          + sum m (fun k => if h (n + k) then u k i else 0) else 0)
      - sum m fun k => if h (n + k) then c else 0 := by
  let M := twoLayers d n m b w u c
  let link (k i) : K := if h (n + k) ∧ h i then u k i else 0
  have first (i) (lt : i < n) : (if h i then input M v h i else 0)
      = (if h i then b i + sum d (fun j => w i j * v j)
          + sum m (fun k => if h (n + k) then u k i else 0) else 0) - sum m (link · i) := by
    rw [input, sum_eq_zero (n := i) (by grind [twoLayers])]
    cases e : h i
    · rw [sum_eq_zero (f := (link · i)) (by simp [link, e])]; grind
    · simp only [M, twoLayers, link, lt, e, if_true, and_true]; grind
  have second (k) : (if h (n + k) then input M v h (n + k) else 0)
      = (if h (n + k) then c else 0) + sum n (link k) := by
    have above : ¬ n + k < n := by omega
    cases e : h (n + k)
    · rw [sum_eq_zero (f := link k) (by simp [link, e])]; grind
    · rw [input, sum_eq_zero (by grind [twoLayers]),
        sum_of_zero_tail (Nat.le_add_right n k) fun i le _ => by
          simp [M, twoLayers, Nat.not_lt.mpr le],
        sum_congr (g := link k) fun i lt => by simp [M, twoLayers, link, e, lt]]
      simp only [M, twoLayers, above, if_true, if_false]; grind
  rw [energy_eq, sum_eq_zero (by grind [twoLayers])]
  show _ - sum (n + m) _ = _
  rw [sum_split, sum_congr first, sum_congr (n := m) fun k _ => second k, sum_sub, sum_add,
    sum_comm link]
  grind

/-- The number that the `m` units from `first` on spell. -/
def spelt (first m : Nat) (h : State) : K := number (fun _ => 0) 0 m fun k => h (first + k)

/-- The RBM is `η` wide. Its weights are `ε` times the gBM's, and those are `δ` times the copies'. -/
def doubling (d n m : Nat) (η ε δ : K) : Machine K :=
  let a (k : Nat) : K := worth (fun _ => 0) 0 k
  twoLayers d (n + m) m
    (fun i => if i < n then δ * ε * (η * (i + 1 : K) ^ d + 1 / 2) else δ * a (i - n) / 2 - 1)
    (fun i j => if i < n then δ * ε * (i + 1 : K) ^ j else if j = 0 then δ * a (i - n) else 0)
    (fun k i => if i < n then -(δ * ε) * a k
      else -(δ * a (i - n) / 2) * a k + if k = i - n then 2 else 0)
    (-1)

/-- The RBM's score. -/
def inner (d n m : Nat) (η : K) (v : Point K) (h : State) : K :=
  sum n fun i => if h i then
    η * (i + 1 : K) ^ d + 1 / 2 + sum d (fun j => (i + 1 : K) ^ j * v j) - spelt (n + m) m h else 0

/-- The gBM's score. -/
def outer (n m : Nat) (v : Point K) (h : State) : K :=
  spelt n m h * (v 0 + 1 / 2 - spelt (n + m) m h / 2)

/-- How many units of layer 2 are no copies. -/
def faults (n m : Nat) (h : State) : K := sum m fun k => if h (n + k) = h (n + m + k) then 0 else 1

theorem doubling_energy (pos : 0 < d) (η ε δ : K) (v : Point K) (h : State) :
    (doubling d n m η ε δ).energy v h = faults n m h - δ * (outer n m v h + ε * inner d n m η v h) := by
  have times (first) (c : K) :
      sum m (fun k => if h (first + k) then c * worth (fun _ => 0) 0 k else 0) = c * spelt first m h := by
    rw [spelt, number, mul_sum]; exact sum_congr (by grind)
  let x := δ * (v 0 + 1 / 2 - spelt (n + m) m h / 2)
  have rest : sum m (fun l => (if h (n + l) then x * worth (fun _ => 0) 0 l else 0)
        - (if h (n + l) = h (n + m + l) then 0 else 1) - if h (n + m + l) then -1 else 0)
      = x * spelt n m h - faults n m h - sum m fun l => if h (n + m + l) then -1 else 0 := by
    rw [sum_sub, sum_sub, times, faults]
  rw [doubling, twoLayers_energy, sum_split,
    (sum_congr (n := n) fun i lt => ?_).trans (mul_sum (δ * ε)).symm (c := δ * ε * inner d n m η v h),
    (sum_congr (n := m) fun l lt => ?_).trans rest]
  · simp only [outer, x]; grind only
  · have above : ¬ n + l < n := by omega
    simp only [above, if_false, Nat.add_sub_cancel_left]
    rw [sum_single pos (by grind), sum_congr (n := m) (g := fun k =>
        (if h (n + m + k) then -(δ * worth (fun _ => 0) 0 l / 2) * worth (fun _ => 0) 0 k else 0)
          + if h (n + m + k) ∧ k = l then 2 else 0) (by grind),
      sum_add, times, sum_single lt (by grind)]
    clear times rest
    cases h (n + l) <;> cases h (n + m + l) <;> simp [x] <;> grind only
  · simp only [lt, if_true, times, Semiring.mul_assoc _ _ (v _), ← mul_sum]
    clear times rest
    grind only

/-- Among finitely many cases, a small enough term makes nothing lose its sign. -/
theorem outweigh (xs ys zs : List State) (A B : State → State → State → K) :
    ∃ ε, 0 < ε ∧ ∀ x ∈ xs, ∀ y ∈ ys, ∀ z ∈ zs, 0 < A x y z → 0 < A x y z + ε * B x y z :=
  Upper.Small.exists <| .all fun x _ => .all fun y _ => .all fun z _ => by
    by_cases pos : 0 < A x y z
    · exact (Upper.Side.small (bit := true) pos _).mono fun _ _ side _ => side
    · exact .of_pos fun _ _ p => absurd p pos

/-- The RBM has the pattern `h`, and the gBM and its copy have the pattern `a`. -/
def joined (n m : Nat) (h a : State) : State :=
  fun i => if i < n then h i else if i < n + m then a (i - n) else a (i - (n + m))

theorem faults_eq_zero (copies : ∀ k < m, h (n + k) = h (n + m + k)) :
    (faults n m h : K) = 0 ∧ (spelt (n + m) m h : K) = spelt n m h :=
  ⟨sum_eq_zero fun k lt => if_pos (copies k lt), (number_congr copies).symm⟩

theorem doubling_atLeast (pos : 0 < d) (n m : Nat) :
    ∃ η ε δ : K, (doubling d n m η ε δ).AtLeast (space K) (2 ^ m * chambers n d) := by
  obtain ⟨all, length, differ, signs⟩ := sign_patterns K n d
  obtain ⟨outs, outLength, outDiffer⟩ := patterns m
  obtain ⟨rivals, -, covers⟩ := Upper.exists_members (fun _ => True) (List.range (n + m + m))
  obtain ⟨p, sides⟩ : ∃ p : State → Point K, ∀ h, h ∈ all → ∀ i : Nat,
      Upper.Side (h i) ((i + 1 : K) ^ d + sum d fun j => (i + 1 : K) ^ j * p h j) :=
    Classical.axiomOfChoice (r := fun h (v : Point K) => h ∈ all → ∀ i : Nat,
      Upper.Side (h i) ((i + 1 : K) ^ d + sum d fun j => (i + 1 : K) ^ j * v j)) fun h => by
      by_cases mem : h ∈ all
      · obtain ⟨-, f, ⟨v, value⟩, signs⟩ := signs h mem
        exact ⟨v, fun _ i => value _ ▸ signs i⟩
      · exact ⟨fun _ => 0, fun is => absurd is mem⟩
  let away (h a g) : K := spelt n m g - spelt n m (joined n m h a)
  obtain ⟨η, ηpos, narrow⟩ := outweigh all outs rivals (fun h a g => away h a g * away h a g / 2)
    fun h a g => -(away h a g * p h 0)
  let v (h a) : Point K := fun j => η * p h j + if j = 0 then spelt n m (joined n m h a) - 1 / 2 else 0
  let A (h a g) := outer n m (v h a) (joined n m h a) - outer n m (v h a) g
  let B (h a g) := inner d n m η (v h a) (joined n m h a) - inner d n m η (v h a) g
  obtain ⟨ε, εpos, faint⟩ := outweigh all outs rivals A B
  obtain ⟨δ, δpos, firm⟩ := outweigh all outs rivals (fun _ _ g => (faults n m g : K))
    fun h a g => A h a g + ε * B h a g
  refine ⟨η, ε, δ, ?_⟩
  suffices (doubling d n m η ε δ).AtLeast (space K)
      (outs.flatMap fun a => all.map (joined n m · a)).length by
    simpa [List.map_const', length, outLength] using this
  refine atLeast_of_patterns (n := n + m + m) ?_ ?_
  · refine List.pairwise_flatMap.2 ⟨fun a _ => ?_, outDiffer.imp fun ne => ?_⟩
    · exact differ.map _ fun g h ne same => ne fun i lt => by
        simpa [joined, lt] using same i (by omega)
    · simp only [List.forall_mem_map]
      exact fun g _ h _ same => ne fun k lt => by
        simpa [joined, lt, Nat.not_lt.mpr (Nat.le_add_right n k)] using same (n + k) (by omega)
  simp only [List.mem_flatMap, List.mem_map]
  rintro _ ⟨a, ha, h, hh, rfl⟩
  refine hasRegion_of_lowest (m := doubling d n m η ε δ) (v := v h a) trivial fun rival ne => ?_
  obtain ⟨g, hg, agree⟩ := covers rival trivial
  have same : SameBelow (n + m + m) g rival := fun i lt => agree i (List.mem_range.mpr lt)
  obtain ⟨none, copied⟩ := faults_eq_zero (K := K) (n := n) (m := m) (h := joined n m h a)
    (by grind only [joined])
  rw [← energy_of_sameBelow (m := doubling d n m η ε δ) same, doubling_energy pos, doubling_energy pos]
  suffices 0 < faults n m g + δ * (A h a g + ε * B h a g) by
    simp only [A, B] at this
    clear narrow faint firm sides signs covers
    grind only
  by_cases copies : ∀ k < m, g (n + k) = g (n + m + k)
  case neg =>
    obtain ⟨k, lt, wrong⟩ : ∃ k < m, g (n + k) ≠ g (n + m + k) := by simpa using copies
    refine firm h hh a ha g hg ?_
    rw [← sum_eq_zero (n := m) (f := fun _ => (0 : K)) fun _ _ => rfl]
    exact sum_lt_sum (fun _ _ => by split <;> grind only) lt (by rw [if_neg wrong]; grind only)
  obtain ⟨none', copied'⟩ := faults_eq_zero (K := K) copies
  rw [none', AddCommMonoid.zero_add]
  refine OrderedRing.mul_pos δpos ?_
  have gap : A h a g = away h a g * away h a g / 2 + η * -(away h a g * p h 0) := by
    simp only [A, outer, copied, copied', v, away, if_true]
    clear narrow faint firm sides signs covers
    grind only
  by_cases home : away h a g = 0
  case neg =>
    refine faint h hh a ha g hg (gap ▸ narrow h hh a ha g hg ?_)
    have sign := @OrderedRing.mul_pos_iff K _ _ _ _ _ _ (away h a g) (away h a g)
    clear narrow faint firm sides signs covers gap
    generalize away h a g = x at home sign
    grind only
  have equal : (spelt n m g : K) = spelt n m (joined n m h a) := by
    simp only [away] at home
    clear narrow faint firm sides signs covers gap
    grind only
  have digits := sameBelow_of_number (K := K) (axis := fun _ => 0) (n := m) fun _ _ => equal
  obtain ⟨i, lt, wrong⟩ : ∃ i < n, g i ≠ h i := Classical.byContradiction fun alike =>
    ne fun i (lt : i < n + m + m) => by
      have := same i lt; have := digits (i - n); have := digits (i - (n + m))
      have := copies (i - (n + m))
      have : i < n → g i = h i := fun lt => Classical.byContradiction fun ne => alike ⟨i, lt, ne⟩
      clear narrow faint firm sides signs covers gap alike
      grind only [joined]
  have value (i : Nat) : η * (i + 1 : K) ^ d + 1 / 2 + sum d (fun j => (i + 1 : K) ^ j * v h a j)
      - spelt n m (joined n m h a) = η * ((i + 1 : K) ^ d + sum d fun j => (i + 1 : K) ^ j * p h j) := by
    simp only [v, Semiring.left_distrib ((i + 1 : K) ^ _), sum_add]
    rw [sum_single (f := fun j => (i + 1 : K) ^ j * ite ..) pos (by simp +contextual [Semiring.mul_zero]),
      sum_congr (g := fun j => η * ((i + 1 : K) ^ j * p h j)) fun _ _ => by grind only, ← mul_sum]
    simp only [Semiring.pow_zero, if_true]
    clear narrow faint firm sides signs covers gap
    grind only
  have better : inner d n m η (v h a) g < inner d n m η (v h a) (joined n m h a) := by
    simp only [inner, copied, copied', equal, value]
    have side (i) := (sides h hh i).mul ηpos
    clear narrow faint firm sides signs covers gap value
    refine sum_lt_sum (fun i lt => ?_) lt ?_ <;> have := side i <;> simp only [joined, lt, if_true]
      <;> clear side <;> cases e : h i <;> cases e' : g i <;> grind only [Upper.Side]
  have := OrderedRing.mul_pos εpos (show 0 < B h a g by simp only [B]; clear value gap narrow faint firm; grind only)
  rw [gap, home]
  clear narrow faint firm sides signs covers gap value
  grind only

/-- The layer lemma for a DBM's first layer. `lifted` and `shifting` hold the second. -/
theorem dbm_atMost (d n m : Nat) (above lifted shifting : List Nat) (D : Domain K) (some : 0 < n)
    (second : ∀ j, n ≤ j → j < n + m → j ∈ lifted ++ shifting) :
    (dbm d (n :: m :: above)).AtMost D (layerBound d [] [⟨List.range n, lifted, shifting⟩]) := by
  have pos (i) : 0 < layerOf above i := by cases above <;> grind [layerOf]
  refine repeated_layer_lemma (dbm d (n :: m :: above)) D _ [] (by simp [List.nodup_range]; omega) ?_ ?_
  · intro i _ _ _
    have := pos (i - n - m)
    simp only [dbm, layerOf, Stage.all]; grind
  · simp only [List.forall_mem_singleton, List.mem_range]
    refine fun i lt => ⟨by simp [dbm]; omega, fun j _ link => ?_⟩
    have := pos (j - n - m); have := second j
    simp only [Upper.linked, dbm, layerOf, lt, if_true] at link
    simp only [Stage.neighbours, List.mem_append] at this ⊢
    clear second pos
    grind

end Constructions

/-- A DBM with `m` units in its second hidden layer, and `n` more in its first, can have `2 ^ m` times
as many regions as the best RBM with `n` hidden units. -/
theorem dbm_doubles (visible n m : Nat) (above : List Nat) (some : 0 < visible) :
    (dbm visible ((n + m) :: m :: above)).Reaches (space K) (2 ^ m * chambers n visible) := by
  obtain ⟨η, ε, δ, many⟩ := doubling_atLeast (K := K) some n m
  refine reaches_of_within (a := dbm visible [n + m, m]) ⟨rfl, ?_, ?_, ?_⟩ ⟨_, twoLayers_fits .., many⟩
    <;> simp only [dbm, layerOf, List.sum_cons, List.sum_nil] <;> grind

/-- With one unit in the second layer, that is the maximum. -/
theorem dbm_one_above (visible n : Nat) (above : List Nat) (some : 0 < visible) :
    (dbm visible ((n + 1) :: 1 :: above)).Maximum (space K) (2 * chambers n visible) := by
  refine ⟨?_, dbm_doubles visible n 1 above some⟩
  have few := dbm_atMost visible (n + 1) 1 above [] [n + 1] (space K) (by omega) (by grind)
  obtain ⟨d, rfl⟩ := Nat.exists_eq_add_of_le' some
  refine cast (congrArg _ ?_) few
  simp [layerBound, Stage.all, chambers_succ_succ]
  simp only [chambers]
  omega

/-- A DBM can have `2 ^ N₁` regions just when `N₁ ≤ N₀ + N₂`. -/
theorem dbm_attains_iff (visible first second : Nat) (above : List Nat) (some : 0 < visible) :
    (dbm visible (first :: second :: above)).Reaches (space K) (2 ^ first)
      ↔ first ≤ visible + second := by
  refine ⟨fun ⟨m, fits, many⟩ => Nat.le_of_not_lt fun wide => ?_, fun le => dbm_reaches some le above⟩
  have few := dbm_atMost visible first second above (List.range' first second) [] _ (by omega)
    (by simp +contextual [List.mem_range'_1]) m fits _ many
  have := chambers_lt_pow wide
  obtain ⟨n, rfl⟩ := Nat.exists_eq_add_of_le' (show 1 ≤ first by omega)
  have := Upper.central_add_choose n (visible + second)
  simp [layerBound, Stage.all] at few
  omega

example : (dbm 2 [6, 3, 5]).Reaches (space Rat) 56 := dbm_doubles 2 3 3 [5] (by decide)
example : (dbm 1 [20, 1]).Maximum (space Rat) 40 := dbm_one_above 1 19 [] (by decide)
example : ¬ (dbm 1 [9, 7]).Reaches (space Rat) 512 := fun full =>
  absurd ((dbm_attains_iff 1 9 7 [] (by decide)).1 full) (by decide)

end SoftDeep
