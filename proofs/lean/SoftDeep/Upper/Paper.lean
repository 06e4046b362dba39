import SoftDeep.Upper.Stable

/-!
# The upper bounds of Kiwaki's paper

Each holds for all sizes and all weights, on every domain.
-/

namespace SoftDeep

open Upper

variable {K : Type} [OrderedField K]

/-- **Proposition 4.** A machine with `N` hidden units has at most `2 ^ N` regions. -/
theorem proposition4 (m : Machine K) (D : Domain K) : m.AtMost D (2 ^ m.hidden) :=
  atMost_of_patterns (us := List.range m.hidden) D (by grind [Sloped])
    ((Patterns.all _ _).le (by simp))

/-- Once their neighbours are fixed, some units are an RBM. -/
theorem Upper.patterns_fixing {m : Machine K} {us vs : List Nat} (nodup : us.Nodup)
    (near : Neighbours m us vs) :
    Patterns (Stable m) (vs ++ us) (2 ^ vs.length * chambers us.length m.visible) := by
  obtain ⟨a, cut⟩ := (rank_visible m us).cut
  exact (Patterns.all _ vs).fiber
    (fun g => (patterns_cut a (offset m g) nodup).subset fun h p => cut near p.1 p.2) (by simp)

/-- **Theorem 5**, upper half. An RBM with `N₀` visible and `N₁` hidden units has at most
`C(N₁, 0) + … + C(N₁, N₀)` regions. -/
theorem theorem5_upper (visible hidden : Nat) (D : Domain K) :
    (rbm visible hidden).AtMost D (chambers hidden visible) := by
  intro m fits
  have size : m.hidden = hidden := fits.hidden
  have near : Neighbours m (List.range hidden) [] := fun i mem =>
    ⟨by grind, fun j lt _ => coupling_eq_zero fits (by simpa [rbm] using mem) (size ▸ lt :)
      (by simp [linked, rbm])⟩
  refine atMost_of_patterns D (by grind [Sloped]) ((patterns_fixing List.nodup_range near).le ?_)
  simp [fits.visible, rbm]

/-- If only `n` hidden units may be joined to visible ones, there are at most `2 ^ n` regions. -/
theorem distinct_slopes (a : Architecture) (D : Domain K) (sloped : List Nat)
    (listed : ∀ i < a.hidden, ∀ j < a.visible, a.visibleLink i j → i ∈ sloped) :
    a.AtMost D (2 ^ sloped.length) := fun _ fits =>
  atMost_of_patterns D (sloped_of_fits fits listed) (Patterns.all _ _)

/-- **Theorem 7.** A DBM with `N₁` units in its first hidden layer has at most `2 ^ N₁` regions,
whatever lies above. -/
theorem theorem7 (visible first : Nat) (above : List Nat) (D : Domain K) :
    (dbm visible (first :: above)).AtMost D (2 ^ first) := by
  have pos (i) : 0 < layerOf above i := by cases above <;> grind [layerOf]
  simpa using distinct_slopes (dbm visible (first :: above)) D (List.range first)
    fun i _ _ _ => by have := pos (i - first); simp only [dbm, layerOf]; grind

/-- **Proposition 8.** A DBM with `N` hidden units has fewer than `2 ^ N` regions if its first hidden
layer is wider than the visible one, and also if there is any unit above that layer. -/
theorem proposition8 (visible first : Nat) (above : List Nat) (D : Domain K)
    (wide_or_deep : visible < first ∨ 0 < above.sum) :
    ¬ (dbm visible (first :: above)).Reaches D (2 ^ (first + above.sum)) := by
  rintro ⟨m, fits, many⟩
  by_cases deep : 0 < above.sum
  · have := theorem7 visible first above D m fits _ many
    have := Nat.pow_lt_pow_right (a := 2) (m := first) (n := first + above.sum) (by omega) (by omega)
    omega
  · have none : above.sum = 0 := by omega
    have shallow : m.Fits (rbm visible first) := by
      obtain ⟨v, h, _, links⟩ := fits
      simp only [dbm, List.sum_cons, none, Nat.add_zero] at v h links
      exact ⟨v, h, by simp [rbm], fun i (hi : i < first) j hj _ =>
        links i hi j hj (by simp [layerOf, hi, Nat.lt_trans hj hi])⟩
    have := theorem5_upper visible first D m shallow _ many
    have := chambers_lt_pow (n := first) (d := visible) (by omega)
    grind

/-- **Width**, the "only if" half. An sDBM with `N` hidden units can have `2 ^ N` regions only if no
hidden layer is wider than the visible one. -/
theorem width_only_if (visible : Nat) (layers : List Nat) (D : Domain K)
    (full : (sdbm visible layers).Reaches D (2 ^ layers.sum)) : ∀ size ∈ layers, size ≤ visible := by
  intro size mem
  obtain ⟨m, fits, many⟩ := full
  obtain ⟨below, above, rfl⟩ := List.append_of_mem mem
  have layer (i) (low : below.sum ≤ i) (high : i < below.sum + size) :
      layerOf (below ++ size :: above) i = below.length + 1 := by
    clear fits many mem
    induction below generalizing i with
    | nil => grind [layerOf]
    | cons n below ih => have := ih (i - n); grind [layerOf]
  have total : m.hidden = below.sum + size + above.sum := by simp [fits.hidden, sdbm]; omega
  let others := List.range below.sum ++ List.range' (below.sum + size) above.sum
  have near : Neighbours m (List.range' below.sum size) others := fun i mem => by
    rw [List.mem_range'_1] at mem
    refine ⟨by omega, fun j lt out => ?_⟩
    simp only [others, List.mem_append, List.mem_range, List.mem_range'_1] at out
    exact coupling_eq_zero fits (by rw [← fits.hidden]; omega) (fits.hidden ▸ lt)
      (by simp [linked, sdbm, layer i mem.1 mem.2, layer j (by omega) (by omega)])
  have bound := atMost_of_patterns D
    (fun i lt out => by simp [others, List.mem_range'_1] at out; omega)
    (patterns_fixing (List.nodup_range' ..) near) _ many
  have split : 2 ^ (below ++ size :: above).sum = 2 ^ others.length * 2 ^ size := by
    rw [← Nat.pow_add]; congr 1; simp [others]; omega
  rw [split, Nat.mul_le_mul_left_iff (Nat.two_pow_pos _), List.length_range', fits.visible] at bound
  exact Nat.le_of_not_lt fun wide => Nat.not_le_of_lt (chambers_lt_pow wide) bound

example (m : Machine Rat) (three : m.hidden = 3) : m.AtMost (box Rat) 8 := by
  simpa [three] using proposition4 m (box Rat)
example : (rbm 2 4).AtMost (space Rat) 11 := theorem5_upper 2 4 _
example : (dbm 5 [3, 7, 7]).AtMost (space Rat) 8 := theorem7 5 3 [7, 7] _
example : ¬ (dbm 1 [2]).Reaches (space Rat) 4 := proposition8 1 2 [] _ (by decide)
example : ¬ (sdbm 1 [2, 2]).Reaches (space Rat) 16 := fun full =>
  absurd (width_only_if 1 [2, 2] _ full) (by decide)

end SoftDeep
