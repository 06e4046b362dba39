import SoftDeep.Sums
import SoftDeep.Weights

/-!
# Regions that the kernel can check

For each region, a point is given. A branch-and-bound search in integers then confirms that no other
affine function is as low there.
-/

open Lean.Grind

attribute [local instance] Ring.intCast

namespace SoftDeep

variable {K : Type} [OrderedField K]

/-- A hidden state in 0s and 1s, and the point `numerators / denominator` at which it is to win. -/
structure Witness where
  state : List Nat
  numerators : List Int
  denominator : Int

/-! The kernel runs the search. It is several times faster with bare recursors than with `match`, and
with natural numbers than with integers. -/

noncomputable section

namespace Witness

def total (n : Nat) (f : Nat → Int) : Int := n.rec 0 fun i sum => Int.add sum (f i)

/-- Minus the energy, with the inputs `f` from outside and the weights `J` among the first `n` units. -/
def score (J : Nat → Nat → Int) (n : Nat) (f : Nat → Int) (g : State) : Int :=
  total n fun i => if g i then f i + total i (fun j => if g j then J i j else 0) else 0

/-- For each unit from the top down, what it costs when it is on and when it is off. -/
inductive Costs
  | nil
  | cons (on off : Nat) (below : Costs)

def Costs.of (n : Nat) (on off : Nat → Nat) : Costs := n.rec .nil fun i below => .cons (on i) (off i) below

/-- Each unit's lesser cost, summed. -/
def Costs.floor (c : Costs) : Nat :=
  c.rec 0 fun on off _ below => Nat.add below (Nat.sub on (Nat.sub on off))

/-- `c + q * row`. -/
def Costs.add (q : Nat) (c : Costs) : Costs → Costs :=
  c.rec (fun _ => .nil) fun on off _ below row => row.rec .nil fun on' off' rest _ =>
    .cons (Nat.add on (Nat.mul q on')) (Nat.add off (Nat.mul q off')) (below rest)

/-- A negative weight is a cost of the lower unit being on, and a positive one of its being off. -/
def rowOf (J : Nat → Nat → Int) (i : Nat) : Costs := .of i (fun j => (-J i j).toNat) fun j => (J i j).toNat

/-- The cost of a state. A unit that is on adds `q` times its row to the units below. -/
def cost (J : Nat → Nat → Int) (q : Nat) (g : State) (n : Nat) : Costs → Nat :=
  n.rec (fun _ => 0) fun i below c => c.rec 0 fun on off rest _ =>
    (g i).rec (Nat.add off (below rest)) (Nat.add on (below (rest.add q (rowOf J i))))

/-- Added to `spent`, every state costs more than `best`, or just that and is a tie that is `allowed`. -/
def search (J : Nat → Nat → Int) (q best : Nat) (allowed : List Bool → Bool) (n : Nat) :
    Costs → Nat → List Bool → Bool :=
  n.rec (fun _ spent chosen => (Nat.ble spent best).rec true (Nat.beq spent best && allowed chosen))
    fun i below c spent chosen => (Nat.ble (Nat.add spent c.floor) best).rec true <|
      c.rec false fun on off rest _ => (below rest (Nat.add spent off) (false :: chosen)).rec false <|
        below (rest.add q (rowOf J i)) (Nat.add spent on) (true :: chosen)

def on (r : Witness) : State := fun i => Nat.ble 1 (r.state.getD i 0)

def slopeAt (w : Weights) (g : State) (j : Nat) : Int :=
  total w.hiddenBias.length fun i => (g i).rec 0 (entry w.visibleWeight i j)

def slope (w : Weights) (g : State) : List Int := (List.range w.visibleBias.length).map (slopeAt w g)

/-- The inputs and the weights at the point of `r`, times its denominator. -/
def inputs (w : Weights) (r : Witness) (i : Nat) : Int :=
  r.denominator * w.hiddenBias.getD i 0
    + total w.visibleBias.length fun j => Int.mul (entry w.visibleWeight i j) (r.numerators.getD j 0)

def couplings (w : Weights) (r : Witness) (i j : Nat) : Int :=
  r.denominator * entry w.hiddenWeight i j

def gain (J : Nat → Nat → Int) (i : Nat) : Int := total i fun j => (J i j).toNat

def costsOf (w : Weights) (r : Witness) : Costs :=
  let most (i) := inputs w r i + r.denominator * gain (entry w.hiddenWeight) i
  .of w.hiddenBias.length (fun i => (- most i).toNat) fun i => (most i).toNat

/-- A state with the units that have no visible weight turned off. This settles most ties. -/
def seen (w : Weights) (bits : List Bool) : List Bool :=
  List.zipWith and ((List.range w.hiddenBias.length).map fun i => (w.visibleWeight.getD i []).any (· != 0)) bits

def wins (w : Weights) (r : Witness) : Bool :=
  let n := w.hiddenBias.length
  let q := r.denominator.toNat
  0 < r.denominator && search (entry w.hiddenWeight) q (cost (entry w.hiddenWeight) q r.on n (costsOf w r))
    (fun chosen => seen w chosen == seen w ((List.range n).map r.on)
      || slope w (chosen.getD · false) == slope w r.on)
    n (costsOf w r) 0 []

def increasing : List (List Int) → Bool
  | x :: y :: rest => x < y && increasing (y :: rest)
  | _ => true

variable {n q : Nat} {f f' : Nat → Int} {a b : Nat → Nat} {J : Nat → Nat → Int} {g h : State}
  {w : Weights}

theorem total_zero : total 0 f = 0 := rfl

theorem total_succ : total (n + 1) f = total n f + f n := rfl

theorem total_congr (same : ∀ i < n, f i = f' i) : total n f = total n f' := by
  induction n <;> grind [total_zero, total_succ]

theorem cast_total : ((total n f : Int) : K) = sum n fun i => (f i : K) := by
  induction n <;> simp_all [total_zero, total_succ, sum, Ring.intCast_add, Ring.intCast_zero]

theorem add_rowOf (i : Nat) : (Costs.of i a b).add q (rowOf J i)
    = .of i (fun j => a j + q * (-J i j).toNat) fun j => b j + q * (J i j).toNat := by
  unfold rowOf
  generalize J i = row
  induction i with
  | zero => rfl
  | succ i ih => exact congrArg (Costs.cons _ _) ih

theorem cost_succ : cost J q g (n + 1) (.of (n + 1) a b) = if g n
    then a n + cost J q g n (.of n (fun j => a j + q * (-J n j).toNat) fun j => b j + q * (J n j).toNat)
    else b n + cost J q g n (.of n a b) := by
  rw [← add_rowOf]
  show @Bool.rec (fun _ => Nat) _ _ (g n) = _
  cases g n <;> rfl

/-- The cost in closed form. -/
theorem cost_eq : (cost J q g n (.of n a b) : Int) = total n fun i =>
    if g i then a i + q * (gain J i - total i fun j => if g j then J i j else 0) else b i := by
  induction n generalizing a b with
  | zero => rfl
  | succ n ih =>
    rw [cost_succ, total_succ]
    split
    · rw [Int.natCast_add, ih]
      suffices ∀ k, (total k fun i => if g i
          then (a i + q * (-J n i).toNat : Nat) + q * (gain J i - total i fun j => if g j then J i j else 0)
          else (b i + q * (J n i).toNat : Nat))
        = (total k fun i =>
            if g i then a i + q * (gain J i - total i fun j => if g j then J i j else 0) else b i)
          + q * (total k (fun j => (J n j).toNat) - total k fun j => if g j then J n j else 0) by
        rw [this, gain]; omega
      intro k
      induction k with
      | zero => simp [total_zero]
      | succ k ih =>
        have : ((-J n k).toNat : Int) = (J n k).toNat - J n k := by omega
        simp only [total_succ]
        rw [ih]
        split <;> simp only [Int.natCast_add, Int.natCast_mul, this, Int.mul_add, Int.mul_sub,
          Int.mul_zero] <;> omega
    · rw [Int.natCast_add, ih]; omega

theorem floor_le {a' b' : Nat → Nat} (le : ∀ i, a i ≤ a' i ∧ b i ≤ b' i) :
    (Costs.of n a b).floor ≤ cost J q g n (.of n a' b') := by
  induction n generalizing a' b' with
  | zero => exact Nat.le_refl 0
  | succ n ih =>
    have off := ih le
    have on := @ih (fun j => a' j + q * (-J n j).toNat) (fun j => b' j + q * (J n j).toNat)
      fun i => by have := le i; omega
    have := le n
    show (Costs.of n a b).floor + (a n - (a n - b n)) ≤ _
    rw [cost_succ]
    split <;> omega

theorem search_sound {best spent allowed chosen}
    (found : search J q best allowed n (.of n a b) spent chosen) (g : State) :
    best < spent + cost J q g n (.of n a b)
      ∨ best = spent + cost J q g n (.of n a b) ∧ allowed ((List.range n).map g ++ chosen) := by
  have branch {c x y : Bool} : c.rec x y = if c then y else x := by cases c <;> rfl
  induction n generalizing a b spent chosen with
  | zero =>
    change (Nat.ble spent best).rec true (Nat.beq spent best && allowed chosen) = true at found
    show best < spent ∨ best = spent ∧ allowed chosen
    simp only [branch, Nat.ble_eq] at found
    split at found
    · simp at found; exact .inr ⟨found.1.symm, found.2⟩
    · omega
  | succ n ih =>
    have bound := floor_le (J := J) (q := q) (g := g) (n := n + 1) (a := a) (b := b) fun _ => ⟨.refl, .refl⟩
    change (Nat.ble (spent + (Costs.of (n + 1) a b).floor) best).rec true
      ((search J q best allowed n (.of n a b) (spent + b n) (false :: chosen)).rec false
        (search J q best allowed n ((Costs.of n a b).add q (rowOf J n)) (spent + a n) (true :: chosen)))
      = true at found
    simp only [branch, Nat.ble_eq, add_rowOf] at found
    split at found
    case isFalse => omega
    simp only [Bool.if_false_right, Bool.and_eq_true, decide_eq_true_eq] at found
    rw [cost_succ, List.range_succ]
    cases e : g n
    · simpa [e, Nat.add_assoc] using ih found.1
    · simpa [e, Nat.add_assoc] using ih found.2

/-- The cost is a constant minus the score. -/
theorem cost_add_score {r : Witness} (pos : 0 < r.denominator) (g h : State) :
    let both (g) := cost (entry w.hiddenWeight) r.denominator.toNat g w.hiddenBias.length (costsOf w r)
      + score (couplings w r) w.hiddenBias.length (inputs w r) g
    both g = both h := by
  have scale (g : State) (i k) : (total k fun j => if g j then couplings w r i j else 0)
      = r.denominator * total k fun j => if g j then entry w.hiddenWeight i j else 0 := by
    induction k with
    | zero => simp [total_zero]
    | succ k ih => rw [total_succ, total_succ, ih, Int.mul_add]; split <;> simp [couplings]
  simp only [costsOf, cost_eq, score, scale, Int.toNat_of_nonneg (Int.le_of_lt pos), Int.mul_sub]
  generalize w.hiddenBias.length = n
  induction n with
  | zero => rfl
  | succ n ih =>
    simp only [total_succ]
    cases g n <;> cases h n <;> simp only [Bool.false_eq_true, if_true, if_false] <;> omega

theorem wins_scores {r : Witness} (ok : wins w r) (g : State) :
    let s := score (couplings w r) w.hiddenBias.length (inputs w r)
    s g < s r.on ∨ s g = s r.on ∧ slope w g = slope w r.on := by
  simp only [wins, Bool.and_eq_true, decide_eq_true_eq] at ok
  have constant := cost_add_score (w := w) ok.1 g r.on
  have congr {g h : State} (same : ∀ i < w.hiddenBias.length, g i = h i) : slope w g = slope w h :=
    List.map_congr_left fun j _ => total_congr fun i lt => by rw [same i lt]
  simp only [costsOf] at constant ok
  rcases search_sound ok.2 g with low | ⟨tie, same⟩
  · exact .inl (by omega)
  · refine .inr ⟨by omega, ?_⟩
    simp only [List.append_nil, Bool.or_eq_true, beq_iff_eq] at same
    rcases same with same | same
    · simp only [seen, List.zipWith_map, List.zipWith_self, List.map_inj_left, List.mem_range] at same
      refine List.map_congr_left fun j _ => total_congr fun i lt => ?_
      by_cases sloped : (w.visibleWeight.getD i []).any (· != 0)
      · rw [show g i = r.on i by simpa only [sloped, Bool.true_and] using same i lt]
      · have zero : entry w.visibleWeight i j = 0 := by
          rw [entry]
          generalize w.visibleWeight.getD i [] = row at sloped
          simp at sloped
          cases e : row[j]? with
          | none => simp [e]
          | some x => simp [e, sloped x (List.mem_of_getElem? e)]
        rw [zero]
        cases g i <;> cases r.on i <;> rfl
    · exact (congr fun i lt => by simp [lt]).trans same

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
    simp only [total_zero, sum_zero_terms, Ring.intCast_zero, Semiring.zero_mul]
    rw [sum_eq_zero (f := fun _ => (0 : K)) fun _ _ => rfl]
    grind only
  | succ n ih =>
    cases e : g n <;>
      simp only [total_succ, sum_succ, e, Bool.false_eq_true, if_true, if_false, Int.add_zero,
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
  · simp only [inputs, Int.mul_def, Ring.intCast_add, Ring.intCast_mul, cast_total, Semiring.left_distrib, mul_sum]
    congr 1
    · congr 1
      exact sum_congr fun j _ => by rw [← point]; grind only
    · exact sum_congr fun j _ => by
        split <;> simp [couplings, Ring.intCast_mul, Ring.intCast_zero, Semiring.mul_zero]
  · simp [Ring.intCast_zero, Semiring.mul_zero]

theorem slope_eq_iff : slope w g = slope w h ↔ ∀ j < w.visibleBias.length, slopeAt w g j = slopeAt w h j := by
  simp [slope]

theorem wins_sound {r : Witness} (ok : wins w r) : ∃ v, (w.machine K).Wins v r.on := by
  have scores := wins_scores ok
  simp only [wins, Bool.and_eq_true, decide_eq_true_eq] at ok
  have pos : (0 : K) < (r.denominator : K) := OrderedRing.pos_intCast_of_pos _ ok.1
  obtain ⟨v, point⟩ : ∃ v : Point K, ∀ j, (r.denominator : K) * v j = (r.numerators.getD j 0 : Int) :=
    ⟨fun j => (r.denominator : K)⁻¹ * (r.numerators.getD j 0 : Int), fun j => by
      rw [← Semiring.mul_assoc, Field.mul_inv_cancel (by grind only), Semiring.one_mul]⟩
  refine ⟨v, fun g => ?_⟩
  have other := energy_at (w := w) r point g
  have own := energy_at (w := w) r point r.on
  have scaled {x y : K} := Field.IsOrdered.mul_lt_mul_iff_of_pos_left (a := x) (b := y) pos
  replace scores := scores g
  rcases scores with low | ⟨tie, same⟩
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
      rw [slope_eq_iff.mp same j lt]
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

/-- Witnesses are regions, over every ordered field, if each wins at its point and they are listed in
order of their slopes. -/
theorem Weights.atLeast {w : Weights} {n : Nat} (witnesses : List Witness)
    (listed : witnesses.length = n ∧ Witness.increasing (witnesses.map fun r => Witness.slope w r.on))
    (win : witnesses.all (Witness.wins w)) : (w.machine K).AtLeast (space K) n := by
  refine ⟨witnesses.map Witness.on, by simp [listed.1], List.forall_mem_map.mpr fun r mem =>
    (Witness.wins_sound (List.all_eq_true.mp win r mem)).imp fun _ wins => ⟨trivial, wins⟩, ?_⟩
  refine List.pairwise_map.mpr ((List.pairwise_map.mp (Witness.increasing_sound listed.2)).imp ?_)
  exact fun lt same => List.lt_irrefl _ (Witness.slope_eq_of_same same ▸ lt)

/-- Check the first `k` by themselves. The kernel frees its memory only between two checks. -/
theorem batch {α} {l : List α} {p : α → Bool} (k : Nat) (first : (l.take k).all p)
    (rest : (l.drop k).all p) : l.all p := by
  rw [← List.take_append_drop k l, List.all_append, first, rest]; rfl

example : ((Weights.mk [0] [0, -1] [[1], [2]] [[], [-2]]).machine Rat).AtLeast (space Rat) 4 :=
  Weights.atLeast [⟨[0, 0], [-1], 2⟩, ⟨[1, 0], [1], 2⟩, ⟨[0, 1], [3], 2⟩, ⟨[1, 1], [5], 2⟩]
    (by decide +kernel) (batch 1 (by decide +kernel) (by decide +kernel))

end

end SoftDeep
