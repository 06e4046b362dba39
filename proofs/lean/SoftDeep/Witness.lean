import SoftDeep.Sums

/-!
# Machines with integer weights, whose regions the kernel can check

For each region, a point is given. A branch-and-bound search in integers then confirms that no other
affine function is as low there.
-/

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

/-- A hidden state in 0s and 1s, and the point `numerators / denominator` at which it is to win. -/
structure Witness where
  state : List Nat
  numerators : List Int
  denominator : Int

namespace Witness

def total (n : Nat) (f : Nat → Int) : Int :=
  match n with
  | 0 => 0
  | n + 1 => total n f + f n

/-- `[f (n - 1), …, f 0]`. -/
def down {α} (n : Nat) (f : Nat → α) : List α :=
  match n with
  | 0 => []
  | n + 1 => f n :: down n f

/-- Minus the energy, with the inputs `f` from outside and the weights `J` among the first `n` units. -/
def score (J : Nat → Nat → Int) (n : Nat) (f : Nat → Int) (g : State) : Int :=
  total n fun i => if g i then f i + total i (fun j => if g j then J i j else 0) else 0

/-- For each unit from the top down, its weights to those below it and the most that they can add. -/
def rowsOf (J : Nat → Nat → Int) (n : Nat) : List (List Int × Int) :=
  down n fun i => (down i (J i), total i fun j => max 0 (J i j))

/-- No state of these units scores more. -/
def ceiling : List (List Int × Int) → List Int → Int
  | (_, gain) :: rows, f :: fs => ceiling rows fs + max 0 (f + gain)
  | _, _ => 0

/-- Every state of these units scores less than `need`, or just that and is a tie that is `allowed`. -/
def search (allowed : List Bool → Bool) :
    List (List Int × Int) → List Int → Int → List Bool → Bool
  | [], _, need, chosen => 0 < need || need == 0 && allowed chosen
  | row :: rows, fs, need, chosen =>
    ceiling (row :: rows) fs < need ||
      search allowed rows fs.tail need (false :: chosen) &&
      search allowed rows (List.zipWith (· + ·) fs.tail row.1) (need - fs.headD 0) (true :: chosen)

def on (r : Witness) : State := fun i => r.state.getD i 0 != 0

def slopeAt (w : Weights) (g : State) (j : Nat) : Int :=
  total w.hiddenBias.length fun i => if g i then entry w.visibleWeight i j else 0

def slope (w : Weights) (g : State) : List Int := (List.range w.visibleBias.length).map (slopeAt w g)

/-- The inputs and the weights at the point of `r`, times its denominator. -/
def inputs (w : Weights) (r : Witness) (i : Nat) : Int :=
  r.denominator * w.hiddenBias.getD i 0
    + total w.visibleBias.length fun j => entry w.visibleWeight i j * r.numerators.getD j 0

def couplings (w : Weights) (r : Witness) (i j : Nat) : Int :=
  r.denominator * entry w.hiddenWeight i j

def wins (w : Weights) (r : Witness) : Bool :=
  let n := w.hiddenBias.length
  0 < r.denominator && search (fun chosen => slope w (chosen.getD · false) == slope w r.on)
    (rowsOf (couplings w r) n) (down n (inputs w r)) (score (couplings w r) n (inputs w r) r.on) []

def increasing : List (List Int) → Bool
  | x :: y :: rest => x < y && increasing (y :: rest)
  | _ => true

variable {n : Nat} {f f' : Nat → Int} {J : Nat → Nat → Int} {g h : State} {w : Weights}

theorem total_congr (same : ∀ i < n, f i = f' i) : total n f = total n f' := by
  induction n <;> grind [total]

theorem total_le (le : ∀ i < n, f i ≤ f' i) : total n f ≤ total n f' := by
  induction n <;> grind [total]

theorem cast_total : ((total n f : Int) : K) = sum n fun i => (f i : K) := by
  induction n <;> simp_all [total, sum, Ring.intCast_add, Ring.intCast_zero]

theorem score_succ : score J (n + 1) f g
    = if g n then f n + score J n (fun j => f j + J n j) g else score J n f g := by
  have shift (k) : score J k (fun j => f j + J n j) g
      = score J k f g + total k fun j => if g j then J n j else 0 := by
    induction k with
    | zero => rfl
    | succ k ih => simp only [score, total] at ih ⊢; rw [ih]; split <;> omega
  rw [shift]
  simp only [score, total]
  split <;> omega

theorem score_le : score J n f g ≤ ceiling (rowsOf J n) (down n f) := by
  induction n with
  | zero => exact Int.le_refl 0
  | succ n ih =>
    have := total_le (n := n) (f := fun j => if g j then J n j else 0) (f' := fun j => max 0 (J n j))
      fun j _ => by split <;> omega
    simp only [score, total, rowsOf, down, ceiling] at ih ⊢
    split <;> omega

theorem search_sound {allowed need chosen}
    (found : search allowed (rowsOf J n) (down n f) need chosen) (g : State) :
    score J n f g < need ∨ score J n f g = need ∧ allowed ((List.range n).map g ++ chosen) := by
  induction n generalizing f need chosen with
  | zero => simp [rowsOf, down, search] at found; simp [score, total]; grind
  | succ n ih =>
    have bound := score_le (J := J) (n := n + 1) (f := f) (g := g)
    have zip (k) : List.zipWith (· + ·) (down k f) (down k (J n)) = down k fun j => f j + J n j := by
      induction k <;> simp_all [down]
    simp only [rowsOf, down, search, Bool.or_eq_true, Bool.and_eq_true, decide_eq_true_eq,
      List.tail_cons, List.headD_cons, zip] at found bound
    rcases found with low | ⟨off, on⟩
    · exact .inl (Int.lt_of_le_of_lt bound low)
    · rw [score_succ, List.range_succ]
      cases e : g n
      · simpa [e] using ih off
      · rcases ih on with low | ⟨tie, ok⟩
        · exact .inl (by simp; omega)
        · exact .inr ⟨by simp; omega, by simpa [e]⟩

theorem energy_linear (v : Point K) (g : State) :
    (w.machine K).energy v g = (w.machine K).energy (fun _ => 0) g
      - sum w.visibleBias.length (fun j => (w.machine K).visibleBias j * v j)
      - sum w.visibleBias.length fun j => (slopeAt w g j : K) * v j := by
  have zero (n) (a : Nat → K) : sum n (fun j => a j * 0) = 0 :=
    sum_eq_zero fun _ _ => Semiring.mul_zero _
  simp only [Machine.energy, zero, slopeAt, Weights.machine]
  generalize w.hiddenBias.length = n
  induction n with
  | zero =>
    simp only [total, sum_zero_terms, Ring.intCast_zero, Semiring.zero_mul]
    rw [sum_eq_zero (f := fun _ => (0 : K)) fun _ _ => rfl]
    grind only
  | succ n ih =>
    cases e : g n <;>
      simp only [total, sum_succ, e, Bool.false_eq_true, if_true, if_false, Int.add_zero,
        Ring.intCast_add, Semiring.right_distrib, sum_add] <;> grind only

theorem energy_at (r : Witness) {v : Point K}
    (point : ∀ j, (r.denominator : K) * v j = (r.numerators.getD j 0 : Int)) (g : State) :
    (r.denominator : K) * (w.machine K).energy v g
      = - (r.denominator : K) * sum w.visibleBias.length (fun j => (w.machine K).visibleBias j * v j)
        - (score (couplings w r) w.hiddenBias.length (inputs w r) g : Int) := by
  suffices ((score (couplings w r) w.hiddenBias.length (inputs w r) g : Int) : K)
      = (r.denominator : K) * (- (w.machine K).energy v g
        - sum w.visibleBias.length fun j => (w.machine K).visibleBias j * v j) by grind only
  have cancel (x y : K) : - (- x - y) - x = y := by grind only
  simp only [Machine.energy, Weights.machine, cancel, score, cast_total, mul_sum]
  refine sum_congr fun i _ => ?_
  split
  · simp only [inputs, Ring.intCast_add, Ring.intCast_mul, cast_total, Semiring.left_distrib, mul_sum]
    congr 1
    · congr 1
      exact sum_congr fun j _ => by rw [← point]; grind only
    · exact sum_congr fun j _ => by
        split <;> simp [couplings, Ring.intCast_mul, Ring.intCast_zero, Semiring.mul_zero]
  · simp [Ring.intCast_zero, Semiring.mul_zero]

theorem slope_eq_iff : slope w g = slope w h ↔ ∀ j < w.visibleBias.length, slopeAt w g j = slopeAt w h j := by
  simp [slope]

theorem wins_sound {r : Witness} (ok : wins w r) : ∃ v, (w.machine K).Wins v r.on := by
  simp only [wins, Bool.and_eq_true, decide_eq_true_eq] at ok
  have pos : (0 : K) < (r.denominator : K) := OrderedRing.pos_intCast_of_pos _ ok.1
  obtain ⟨v, point⟩ : ∃ v : Point K, ∀ j, (r.denominator : K) * v j = (r.numerators.getD j 0 : Int) :=
    ⟨fun j => (r.denominator : K)⁻¹ * (r.numerators.getD j 0 : Int), fun j => by
      rw [← Semiring.mul_assoc, Field.mul_inv_cancel (by grind only), Semiring.one_mul]⟩
  refine ⟨v, fun g => ?_⟩
  have other := energy_at (w := w) r point g
  have own := energy_at (w := w) r point r.on
  have scaled {x y : K} := Field.IsOrdered.mul_lt_mul_iff_of_pos_left (a := x) (b := y) pos
  rcases search_sound ok.2 g with low | ⟨tie, same⟩
  · have := OrderedRing.pos_intCast_of_pos (R := K) _ (Int.sub_pos.mpr low)
    rw [Ring.intCast_sub] at this
    refine .inr (scaled.mp ?_)
    rw [other, own]
    clear scaled other own point ok low
    grind only
  · rw [tie, ← own] at other
    have equal : (w.machine K).energy v g = (w.machine K).energy v r.on := by
      have := mt (@scaled ((w.machine K).energy v g) ((w.machine K).energy v r.on)).mpr
      have := mt (@scaled ((w.machine K).energy v r.on) ((w.machine K).energy v g)).mpr
      clear scaled own point ok same tie
      grind only
    have slopes (x : Point K) : sum w.visibleBias.length (fun j => (slopeAt w g j : K) * x j)
        = sum w.visibleBias.length fun j => (slopeAt w r.on j : K) * x j := sum_congr fun j lt => by
      rw [← slope_eq_iff.mp (eq_of_beq same) j lt]
      congr 2
      exact total_congr fun i lt => by simp [lt]
    refine .inl fun x => ?_
    rw [energy_linear v g, energy_linear v r.on, slopes] at equal
    rw [energy_linear x g, energy_linear x r.on, slopes]
    clear scaled own other point ok same tie slopes
    grind only

theorem slope_eq_of_same (same : (w.machine K).SamePiece g h) : slope w g = slope w h := by
  refine slope_eq_iff.mpr fun j lt => ?_
  have pick (g) : sum w.visibleBias.length (fun k => (slopeAt w g k : K) * if k = j then 1 else 0)
      = (slopeAt w g j : K) := by
    rw [sum_single lt fun k _ ne => by simp [ne, Semiring.mul_zero]]; simp [Semiring.mul_one]
  have unit := same fun k => if k = j then 1 else 0
  rw [energy_linear _ g, energy_linear _ h, pick, pick, same] at unit
  clear pick same
  exact Int.le_antisymm (OrderedRing.le_of_intCast_le_intCast (R := K) _ _ (by grind only))
    (OrderedRing.le_of_intCast_le_intCast (R := K) _ _ (by grind only))

theorem increasing_sound : ∀ {l : List (List Int)}, increasing l → l.Pairwise (· < ·)
  | [], _ | [_], _ => by simp
  | x :: y :: rest, ok => by
    simp only [increasing, Bool.and_eq_true, decide_eq_true_eq] at ok
    have tail := increasing_sound ok.2
    exact .cons (List.forall_mem_cons.mpr
      ⟨ok.1, fun z mem => List.lt_trans ok.1 (List.rel_of_pairwise_cons tail mem)⟩) tail

end Witness

/-- There are `n` witnesses, in order of their slopes, and each wins at its point. -/
def Weights.shows (w : Weights) (witnesses : List Witness) (n : Nat) : Bool :=
  witnesses.length == n && Witness.increasing (witnesses.map fun r => Witness.slope w r.on)
    && witnesses.all (Witness.wins w)

/-- Witnesses that pass the search are regions, over every ordered field. -/
theorem Weights.atLeast {w : Weights} {n : Nat} (witnesses : List Witness)
    (ok : w.shows witnesses n = true) : (w.machine K).AtLeast (space K) n := by
  simp only [Weights.shows, Bool.and_eq_true, beq_iff_eq, List.all_eq_true] at ok
  refine ⟨witnesses.map Witness.on, by simp [ok.1.1], List.forall_mem_map.mpr fun r mem =>
    (Witness.wins_sound (ok.2 r mem)).imp fun _ wins => ⟨trivial, wins⟩, ?_⟩
  refine List.pairwise_map.mpr ((List.pairwise_map.mp (Witness.increasing_sound ok.1.2)).imp ?_)
  exact fun lt same => List.lt_irrefl _ (Witness.slope_eq_of_same same ▸ lt)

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

/-- The architecture with a 1 for each link that is allowed. The tables are laid out as in `Weights`. -/
def masked (visible hidden : Nat) (visibleLinks hiddenLinks : List (List Int)) : Architecture :=
  { visible, hidden
    visibleLink := fun i j => entry visibleLinks i j != 0
    hiddenLink := fun i j => entry hiddenLinks i j != 0 }

example : ((Weights.mk [0] [0, -1] [[1], [2]] [[], [-2]]).machine Rat).AtLeast (space Rat) 4 :=
  Weights.atLeast [⟨[0, 0], [-1], 2⟩, ⟨[1, 0], [1], 2⟩, ⟨[0, 1], [3], 2⟩, ⟨[1, 1], [5], 2⟩]
    (by decide +kernel)

end SoftDeep
