import SoftDeep.FreeEnergy.Exponential

/-!
The real numbers, as Cauchy sequences of rationals. They are here to show that the laws of `exp` and
`log` can be met, so that the theorems which assume them are not vacuous.
-/

namespace SoftDeep

namespace Real

open Lean.Grind FreeEnergy

/-- `P` holds of all large `m` and `n`. -/
def Eventually (P : Nat → Nat → Prop) : Prop := ∃ N, ∀ m n, N ≤ m → N ≤ n → P m n

section
variable {P Q R : Nat → Nat → Prop}

theorem Eventually.all (all : ∀ m n, P m n) : Eventually P := ⟨0, fun m n _ _ => all m n⟩

theorem Eventually.and (p : Eventually P) (q : Eventually Q) :
    Eventually fun m n => P m n ∧ Q m n :=
  let ⟨M, p⟩ := p; let ⟨N, q⟩ := q
  ⟨M + N, fun m n _ _ => ⟨p m n (by omega) (by omega), q m n (by omega) (by omega)⟩⟩

theorem Eventually.mono (p : Eventually P) (imp : ∀ m n, P m n → Q m n) : Eventually Q :=
  p.imp fun _ p m n hm hn => imp m n (p m n hm hn)

theorem Eventually.swap (p : Eventually P) : Eventually fun m n => P n m :=
  p.imp fun _ p m n hm hn => p n m hn hm

theorem Eventually.chain (p : Eventually P) (q : Eventually Q)
    (imp : ∀ m k n, P m k → Q k n → R m n) : Eventually R :=
  (p.and q).imp fun N both m n hm hn =>
    imp m N n (both m N hm (Nat.le_refl _)).1 (both N n (Nat.le_refl _) hn).2
end

/-- In the limit, `f` is at most `g`. -/
def Le (f g : Nat → Rat) : Prop := ∀ ε, 0 < ε → Eventually fun m n => f m ≤ g n + ε

/-- `x` is between `-r` and `r`. -/
def Small (x r : Rat) : Prop := -r ≤ x ∧ x ≤ r

/-- `f` and `g` have the same limit. A Cauchy sequence is one that is close to itself. -/
def Close (f g : Nat → Rat) : Prop := ∀ ε, 0 < ε → Eventually fun m n => Small (f m - g n) ε

variable {f g f' g' : Nat → Rat}

theorem Le.trans (fg : Le f g) (gh : Le g f') : Le f f' := fun ε _ =>
  (fg (ε / 2) (by grind)).chain (gh (ε / 2) (by grind)) (by clear fg gh; grind)

theorem close_iff : Close f g ↔ Le f g ∧ Le g f :=
  ⟨fun c => ⟨fun ε pos => (c ε pos).mono (by clear c; grind [Small]),
      fun ε pos => (c ε pos).swap.mono (by clear c; grind [Small])⟩,
    fun ⟨fg, gf⟩ ε pos => ((fg ε pos).and (gf ε pos).swap).mono (by clear fg gf; grind [Small])⟩

theorem Close.symm (c : Close f g) : Close g f := close_iff.2 (close_iff.1 c).symm

theorem Close.trans (c : Close f g) (d : Close g f') : Close f f' :=
  close_iff.2 ⟨(close_iff.1 c).1.trans (close_iff.1 d).1, (close_iff.1 d).2.trans (close_iff.1 c).2⟩

theorem Close.const (q : Rat) : Close (fun _ => q) fun _ => q := fun _ _ => .all (by grind [Small])

theorem Le.add (c : Le f f') (d : Le g g') : Le (fun n => f n + g n) fun n => f' n + g' n :=
    fun ε _ =>
  ((c (ε / 2) (by grind)).and (d (ε / 2) (by grind))).mono (by clear c d; grind)

theorem Close.add (c : Close f f') (d : Close g g') :
    Close (fun n => f n + g n) fun n => f' n + g' n :=
  close_iff.2 ⟨(close_iff.1 c).1.add (close_iff.1 d).1, (close_iff.1 c).2.add (close_iff.1 d).2⟩

theorem Close.neg (c : Close f g) : Close (fun n => -f n) fun n => -g n := fun ε pos =>
  (c ε pos).mono (by clear c; grind [Small])

theorem Close.bounded (c : Close f g) : ∃ r, 0 < r ∧ Eventually fun m _ => Small (f m) r := by
  obtain ⟨N, near⟩ := c 1 (by decide)
  exact ⟨(g N).abs + 1, by grind [Rat.abs], N, fun m _ hm _ => by
    have := near m N hm (Nat.le_refl _); clear near; grind [Small, Rat.abs]⟩

theorem Small.mul {x y r s : Rat} (hx : Small x r) (hy : Small y s) : Small (x * y) (r * s) := by
  obtain ⟨_, _⟩ := hx; obtain ⟨_, _⟩ := hy
  have := Rat.mul_nonneg (a := r - x) (b := s - y) (by grind) (by grind)
  have := Rat.mul_nonneg (a := r - x) (b := s + y) (by grind) (by grind)
  have := Rat.mul_nonneg (a := r + x) (b := s - y) (by grind) (by grind)
  have := Rat.mul_nonneg (a := r + x) (b := s + y) (by grind) (by grind)
  constructor <;> grind

theorem Close.mul (c : Close f f') (d : Close g g') :
    Close (fun n => f n * g n) fun n => f' n * g' n := by
  intro ε pos
  obtain ⟨r, rPos, fSmall⟩ := c.bounded
  obtain ⟨s, sPos, gSmall⟩ := d.symm.bounded
  have half : 0 < ε / 2 := by grind
  refine (((c _ (div_pos half sPos)).and gSmall.swap).and
    ((d _ (div_pos half rPos)).and fSmall)).mono
    fun m n ⟨⟨a, b⟩, x, y⟩ => ?_
  have first := a.mul b; have second := x.mul y
  rw [Rat.div_mul_cancel (Rat.ne_of_gt ‹_›)] at first second
  clear a b x y c d fSmall gSmall
  simp only [Small] at first second ⊢
  grind

/-- A Cauchy sequence that is not at most `g` in the limit stays above it by a margin. -/
theorem margin (c : Close f f) (d : Close g g) (no : ¬ Le f g) :
    ∃ δ, 0 < δ ∧ Eventually fun m n => g n + δ ≤ f m := by
  obtain ⟨ε, pos, often⟩ : ∃ ε, 0 < ε ∧ ¬ Eventually fun m n => f m ≤ g n + ε := by
    simpa [Le] using no
  have third : 0 < ε / 3 := by grind
  obtain ⟨N, near⟩ := (c _ third).and (d _ third)
  obtain ⟨i, j, hi, hj, far⟩ : ∃ i j, N ≤ i ∧ N ≤ j ∧ ¬ f i ≤ g j + ε :=
    Classical.byContradiction fun none => often ⟨N, fun i j hi hj =>
      Classical.byContradiction fun far => none ⟨i, j, hi, hj, far⟩⟩
  refine ⟨_, third, N, fun m n hm hn => ?_⟩
  have := (near m i hm hi).1.1; have := (near n j hn hj).2.2
  clear near c d no often; grind

theorem Close.inv (c : Close f f) {δ : Rat} (pos : 0 < δ) (away : Eventually fun m _ => δ ≤ f m) :
    Close (fun n => (f n)⁻¹) fun n => (f n)⁻¹ := by
  have small {x : Rat} (le : δ ≤ x) : Small x⁻¹ δ⁻¹ := by
    have := inv_pos pos; have := inv_pos (a := x) (by grind)
    have := (le_div_iff (a := x⁻¹) (c := 1) pos).2 (by
      have := Rat.mul_le_mul_of_nonneg_left le (c := x⁻¹) (by grind)
      rwa [Rat.inv_mul_cancel x (by grind)] at this)
    rw [Rat.div_def, Rat.one_mul] at this
    exact ⟨by grind, this⟩
  intro ε εPos
  refine ((c _ (Rat.mul_pos (Rat.mul_pos εPos pos) pos)).swap.and (away.and away.swap)).mono
    fun m n ⟨near, hm, hn⟩ => ?_
  have product := (near.mul (small hm)).mul (small hn)
  have : δ ≠ 0 := by grind
  have : f m ≠ 0 := by grind
  have : f n ≠ 0 := by grind
  rwa [show ε * δ * δ * δ⁻¹ * δ⁻¹ = ε by grind,
    show (f n - f m) * (f m)⁻¹ * (f n)⁻¹ = (f m)⁻¹ - (f n)⁻¹ by grind] at product

abbrev Cauchy := { f : Nat → Rat // Close f f }

instance setoid : Setoid Cauchy := ⟨fun f g => Close f.1 g.1, fun f => f.2, .symm, .trans⟩

end Real

/-- The real numbers. -/
def Real := Quotient Real.setoid

namespace Real

open Lean.Grind FreeEnergy

def mk (f : Cauchy) : Real := Quotient.mk _ f

def ofRat (q : Rat) : Real := mk ⟨_, .const q⟩

theorem pointwise {f g : Cauchy} (same : ∀ n, f.1 n = g.1 n) : mk f = mk g :=
  congrArg mk (Subtype.ext (funext same))

instance : Add Real :=
  ⟨Quotient.lift₂ (fun f g => mk ⟨_, f.2.add g.2⟩) fun _ _ _ _ c d =>
    Quotient.sound (Close.add c d)⟩
instance : Mul Real :=
  ⟨Quotient.lift₂ (fun f g => mk ⟨_, f.2.mul g.2⟩) fun _ _ _ _ c d =>
    Quotient.sound (Close.mul c d)⟩
instance : Neg Real :=
  ⟨Quotient.lift (fun f => mk ⟨_, f.2.neg⟩) fun _ _ c => Quotient.sound (Close.neg c)⟩
instance : LE Real :=
  ⟨Quotient.lift₂ (fun f g : Cauchy => Le f.1 g.1) fun _ _ _ _ c d => propext
    ⟨fun le => ((close_iff.1 c).2.trans le).trans (close_iff.1 d).1,
     fun le => ((close_iff.1 c).1.trans le).trans (close_iff.1 d).2⟩⟩
instance : LT Real := ⟨fun x y => x ≤ y ∧ ¬ y ≤ x⟩

def power (x : Real) : Nat → Real
  | 0 => ofRat 1
  | n + 1 => power x n * x

instance : CommRing Real where
  natCast := ⟨fun n => ofRat n⟩
  intCast := ⟨fun n => ofRat n⟩
  ofNat n := ⟨ofRat n⟩
  nsmul := ⟨fun n x => ofRat n * x⟩
  zsmul := ⟨fun n x => ofRat n * x⟩
  npow := ⟨power⟩
  sub x y := x + -y
  add_zero := by rintro ⟨_⟩; exact pointwise fun _ => Rat.add_zero _
  add_comm := by rintro ⟨_⟩ ⟨_⟩; exact pointwise fun _ => Rat.add_comm ..
  add_assoc := by rintro ⟨_⟩ ⟨_⟩ ⟨_⟩; exact pointwise fun _ => Rat.add_assoc ..
  mul_assoc := by rintro ⟨_⟩ ⟨_⟩ ⟨_⟩; exact pointwise fun _ => Rat.mul_assoc ..
  mul_comm := by rintro ⟨_⟩ ⟨_⟩; exact pointwise fun _ => Rat.mul_comm ..
  mul_one := by rintro ⟨_⟩; exact pointwise fun _ => Rat.mul_one _
  one_mul := by rintro ⟨_⟩; exact pointwise fun _ => Rat.one_mul _
  left_distrib := by rintro ⟨_⟩ ⟨_⟩ ⟨_⟩; exact pointwise fun _ => Rat.mul_add ..
  right_distrib := by rintro ⟨_⟩ ⟨_⟩ ⟨_⟩; exact pointwise fun _ => Rat.add_mul ..
  zero_mul := by rintro ⟨_⟩; exact pointwise fun _ => Rat.zero_mul _
  mul_zero := by rintro ⟨_⟩; exact pointwise fun _ => Rat.mul_zero _
  neg_add_cancel := by rintro ⟨_⟩; exact pointwise fun _ => Rat.neg_add_cancel _
  pow_zero _ := rfl
  pow_succ _ _ := rfl
  sub_eq_add_neg _ _ := rfl
  ofNat_succ _ := pointwise fun _ => Rat.natCast_add ..
  intCast_neg _ := pointwise fun _ => Rat.intCast_neg _
  neg_zsmul := by rintro i ⟨f⟩; exact pointwise fun n => Rat.neg_mul i (f.1 n)

theorem le_of_margin {f g : Nat → Rat} (found : ∃ δ, 0 < δ ∧ Eventually fun m n => f n + δ ≤ g m) :
    Le f g ∧ ¬ Le g f := by
  obtain ⟨δ, pos, above⟩ := found
  refine ⟨fun ε _ => above.swap.mono (by grind), fun le => ?_⟩
  obtain ⟨N, both⟩ := above.and (le (δ / 2) (by grind))
  have := both N N (Nat.le_refl _) (Nat.le_refl _)
  clear both le; grind

instance : Std.IsLinearOrder Real where
  le_refl := by rintro ⟨f⟩; exact (close_iff.1 f.2).1
  le_trans := by rintro ⟨_⟩ ⟨_⟩ ⟨_⟩; exact Le.trans
  le_antisymm := by rintro ⟨_⟩ ⟨_⟩ a b; exact Quotient.sound (s := setoid) (close_iff.2 ⟨a, b⟩)
  le_total := by
    rintro ⟨f⟩ ⟨g⟩
    exact (Classical.em (Le f.1 g.1)).imp_right fun no => (le_of_margin (margin f.2 g.2 no)).1

instance : Std.LawfulOrderLT Real := ⟨fun _ _ => Iff.rfl⟩

theorem add_le_add_right : ∀ {x y : Real} (z : Real), x ≤ y → x + z ≤ y + z := by
  rintro ⟨_⟩ ⟨_⟩ ⟨h⟩ le; exact Le.add le (close_iff.1 h.2).1

instance : OrderedAdd Real :=
  ⟨fun {x y} z => ⟨add_le_add_right z, fun le => by
    simpa only [Semiring.add_assoc, AddCommGroup.add_neg_cancel, Semiring.add_zero]
      using add_le_add_right (-z) le⟩⟩

theorem pos_iff {f : Cauchy} : 0 < mk f ↔ ∃ δ, 0 < δ ∧ Eventually fun m _ => δ ≤ f.1 m :=
  ⟨fun pos => by simpa only [Rat.zero_add] using margin f.2 (.const 0) pos.2,
    fun found => le_of_margin (f := fun _ => 0) (by simpa only [Rat.zero_add] using found)⟩

theorem mul_pos : ∀ {x y : Real}, 0 < x → 0 < y → 0 < x * y := by
  rintro ⟨f⟩ ⟨g⟩ fPos gPos
  obtain ⟨a, aPos, fAbove⟩ := pos_iff.1 fPos
  obtain ⟨b, bPos, gAbove⟩ := pos_iff.1 gPos
  exact pos_iff.2 ⟨a * b, Rat.mul_pos aPos bPos, (fAbove.and gAbove).mono fun _ _ both =>
    mul_le_mul (Rat.le_of_lt aPos) (Rat.le_of_lt bPos) both.1 both.2⟩

theorem mul_lt_mul {x y z : Real} (lt : x < y) (pos : 0 < z) : z * x < z * y := by
  have := mul_pos pos (OrderedAdd.sub_pos_iff.2 lt)
  rwa [show z * (y - x) = z * y - z * x by grind, OrderedAdd.sub_pos_iff] at this

instance : OrderedRing Real where
  zero_lt_one := pos_iff.2 ⟨1, by decide, .all fun _ _ => Rat.le_refl⟩
  mul_lt_mul_of_pos_left := mul_lt_mul
  mul_lt_mul_of_pos_right {x y z} := by
    simpa only [CommSemiring.mul_comm z] using @mul_lt_mul x y z

theorem exists_inverse_of_pos : ∀ {x : Real}, 0 < x → ∃ y, x * y = 1 := by
  rintro ⟨f⟩ pos
  obtain ⟨δ, pos, away⟩ := pos_iff.1 pos
  refine ⟨mk ⟨_, f.2.inv pos away⟩,
    Quotient.sound (s := setoid) fun ε _ => away.mono fun m _ le => ?_⟩
  show Small (f.1 m * (f.1 m)⁻¹ - 1) ε
  rw [Rat.mul_inv_cancel _ (by grind)]; grind [Small]

theorem exists_inverse (x : Real) : ∃ y, (x = 0 → y = 0) ∧ (x ≠ 0 → x * y = 1) := by
  rcases Std.lt_trichotomy x 0 with neg | zero | pos
  · obtain ⟨y, e⟩ := exists_inverse_of_pos (OrderedAdd.neg_pos_iff.2 neg)
    exact ⟨-y, fun e => (Std.ne_of_lt neg e).elim, fun _ => by grind⟩
  · exact ⟨0, fun _ => rfl, fun ne => (ne zero).elim⟩
  · exact (exists_inverse_of_pos pos).imp fun _ e =>
      ⟨fun e => (Std.ne_of_lt pos e.symm).elim, fun _ => e⟩

noncomputable instance : Inv Real := ⟨fun x => (exists_inverse x).choose⟩

theorem inv_zero : (0 : Real)⁻¹ = 0 := (exists_inverse 0).choose_spec.1 rfl

theorem mul_inv {x : Real} : x ≠ 0 → x * x⁻¹ = 1 := (exists_inverse x).choose_spec.2

theorem zero_ne_one : (0 : Real) ≠ 1 := Std.ne_of_lt OrderedRing.zero_lt_one

theorem inv_inv (x : Real) : x⁻¹⁻¹ = x := by
  by_cases zero : x = 0
  · rw [zero, inv_zero, inv_zero]
  · have := mul_inv zero
    have := mul_inv (x := x⁻¹) (by have := zero_ne_one; grind)
    grind

noncomputable instance : Field Real where
  div x y := x * y⁻¹
  zpow := ⟨fun x n => match n with | .ofNat n => x ^ n | .negSucc n => (x ^ (n + 1))⁻¹⟩
  div_eq_mul_inv _ _ := rfl
  zero_ne_one := zero_ne_one
  inv_zero := inv_zero
  mul_inv_cancel := mul_inv
  zpow_zero _ := rfl
  zpow_succ _ _ := rfl
  zpow_neg _
    | .ofNat 0 => (mul_inv zero_ne_one.symm).symm.trans (Semiring.one_mul _)
    | .ofNat (_ + 1) => rfl
    | .negSucc _ => (inv_inv _).symm

noncomputable instance : OrderedField Real := {}

/-! ## Least upper bounds -/

theorem ofRat_lt {p q : Rat} (lt : p < q) : ofRat p < ofRat q :=
  le_of_margin ⟨q - p, by grind, .all (by grind)⟩

theorem mk_le {f : Cauchy} {q : Rat} (le : Eventually fun m _ => f.1 m ≤ q) : mk f ≤ ofRat q :=
  fun _ _ => le.mono (by grind)

theorem le_mk {f : Cauchy} {q : Rat} (le : Eventually fun m _ => q ≤ f.1 m) : ofRat q ≤ mk f :=
  fun _ _ => le.swap.mono (by grind)

theorem exists_between : ∀ {x y : Real}, x < y → ∃ p q, p < q ∧ x ≤ ofRat p ∧ ofRat q ≤ y := by
  rintro ⟨f⟩ ⟨g⟩ lt
  obtain ⟨δ, pos, above⟩ := margin g.2 f.2 lt.2
  obtain ⟨N, both⟩ := above.and (f.2 (δ / 2) (by grind))
  exact ⟨f.1 N + δ / 2, f.1 N + δ, by grind,
    mk_le ⟨N, fun m _ hm _ => by have := (both m N hm (Nat.le_refl _)).2.2; clear both; grind⟩,
    le_mk ⟨N, fun m _ hm _ => (both m N hm (Nat.le_refl _)).1⟩⟩

theorem exists_multiple {ε : Rat} (pos : 0 < ε) (q : Rat) : ∃ n : Nat, q < n * ε := by
  refine ⟨((q / ε).floor + 1).toNat,
    (Rat.div_lt_iff pos).1 (Std.lt_of_lt_of_le (Rat.lt_floor_add_one _) ?_)⟩
  rw [← Rat.intCast_natCast]; exact Rat.intCast_le_intCast.2 (by omega)

theorem exists_steps {ε : Rat} (pos : 0 < ε) : Eventually fun m _ => ((m : Rat) + 1)⁻¹ < ε := by
  obtain ⟨N, big⟩ := exists_multiple pos 1
  refine ⟨N, fun m _ hm _ => ?_⟩
  have le := Rat.mul_le_mul_of_nonneg_right (Rat.natCast_le_natCast.2 hm) (Rat.le_of_lt pos)
  have := Rat.natCast_nonneg (a := m)
  show _⁻¹ < ε
  rw [← Rat.one_mul _⁻¹, ← Rat.div_def, Rat.div_lt_iff (by grind)]
  grind

theorem complete : Complete Real := by
  rintro S ⟨member, mem⟩ ⟨bound, bounds⟩
  let Upper (q : Rat) := ∀ x, S x → x ≤ ofRat q
  have ordered {p q} (low : ¬ Upper p) (high : Upper q) : p < q := Rat.not_le.1 fun le =>
    low fun x hx => Std.le_trans (high x hx) (mk_le (.all fun _ _ => le))
  -- Walk up in steps of `ε` until a bound is met.
  have bracket (ε : Rat) (pos : 0 < ε) : ∃ q, ¬ Upper q ∧ Upper (q + ε) := by
    obtain ⟨low, _, lt, -, le⟩ := exists_between (x := member - 1) (y := member) (by grind)
    obtain ⟨high, _, -, above, -⟩ := exists_between (x := bound) (y := bound + 1) (by grind)
    apply Classical.byContradiction
    intro none
    have never (n : Nat) : ¬ Upper (low + n * ε) := by
      induction n with
      | zero =>
        rw [show low + (0 : Nat) * ε = low by grind]
        exact fun upper => (ofRat_lt lt).2 (Std.le_trans le (upper _ mem))
      | succ n ih =>
        exact fun upper => none
          ⟨_, ih, by rwa [show low + n * ε + ε = low + (n + 1 : Nat) * ε by grind]⟩
    obtain ⟨n, big⟩ := exists_multiple pos (high - low)
    have := ordered (never n) (q := high) fun x hx => Std.le_trans (bounds x hx) above
    clear never none ordered bounds; grind
  obtain ⟨f, near⟩ := Classical.axiomOfChoice fun n : Nat =>
    bracket ((n : Rat) + 1)⁻¹ (inv_pos (by have := Rat.natCast_nonneg (a := n); grind))
  clear bracket bounds
  have le : Le f f := fun ε pos => (exists_steps pos).swap.mono fun m n lt => by
    have := ordered (near m).1 (near n).2
    clear near ordered; generalize ((n : Rat) + 1)⁻¹ = e at *; grind
  refine ⟨mk ⟨f, close_iff.2 ⟨le, le⟩⟩, fun u =>
    ⟨fun le x hx => Std.le_trans ?_ le, fun upper => ?_⟩⟩
    <;> refine Std.not_lt.1 fun lt => ?_ <;> obtain ⟨p, q, lt, low, high⟩ := exists_between lt
  · have no : ¬ Upper ((p + q) / 2) := fun upper =>
      (ofRat_lt (show (p + q) / 2 < q by grind)).2 (Std.le_trans high (upper x hx))
    refine (ofRat_lt (show p < (3 * p + q) / 4 by grind)).2 (Std.le_trans (le_mk ?_) low)
    refine (exists_steps (ε := (q - p) / 4) (by grind)).mono fun m _ small => ?_
    have := ordered no (near m).2
    show _ ≤ f m
    clear near ordered; generalize ((m : Rat) + 1)⁻¹ = e at *; grind
  · exact (ofRat_lt lt).2 (Std.le_trans high (mk_le (.all fun m _ =>
      Rat.le_of_lt (ordered (near m).1 fun x hx => Std.le_trans (upper x hx) low))))

/-- The real numbers have an `exp` and a `log` that obey the three laws. -/
theorem hasExpLog : Nonempty (ExpLog Real) := complete.expLog

noncomputable instance : ExpLog Real := Classical.choice hasExpLog

end Real
end SoftDeep
