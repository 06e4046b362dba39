import SoftDeep.Upper.Shifted
import SoftDeep.Upper.Stable

/-! # The layer lemma -/

namespace SoftDeep

open Upper

variable {K : Type} [OrderedField K]

/-- `2 ^ m * (u + 2 ^ g * b)`, where `n` hyperplanes in general position in `d` dimensions have `u`
unbounded and `b` bounded chambers. -/
def layerBound (d n m g : Nat) : Nat :=
  2 ^ m * (chambers n d - choose (n - 1) d + 2 ^ g * choose (n - 1) d)

theorem Upper.patterns_layer {m : Machine K} {d : Nat} {apart others shifting : List Nat}
    (nodup : apart.Nodup) (rank : Rank m apart d) (near : Neighbours m apart (others ++ shifting)) :
    Patterns (Stable m) (apart ++ others) (layerBound d apart.length others.length shifting.length) := by
  obtain ⟨a, cut⟩ := rank.cut
  refine (Patterns.all _ others).fiber (vs := apart) (fun g => ?_) (by grind)
  obtain ⟨shifts, len, all⟩ := Patterns.all (Stable m) shifting
  refine (patterns_shifted (d := d) a (fun t => offset m fun j => if j ∈ others then g j else t j)
    shifts nodup).mono (fun h ⟨stable, agree⟩ => ?_) (fun _ => id)
    (Nat.add_le_add_left (Nat.mul_le_mul_right _ len) _)
  obtain ⟨t, mem, same⟩ := all h stable
  exact ⟨t, mem, cut near stable (by grind [Agree])⟩

/-- **Layer lemma.** Let the hidden units with visible links be the `n` units `apart` and `m`
`others`. Let the units `apart` be joined to no hidden unit but the `others` and `g` `shifting` ones.
Then there are at most `2 ^ m * (u + 2 ^ g * b)` regions. -/
theorem layer_lemma (a : Architecture) (D : Domain K) (apart others shifting : List Nat)
    (distinct : apart.Nodup)
    (sloped : ∀ i < a.hidden, ∀ j < a.visible, a.visibleLink i j → i ∈ apart ++ others)
    (neighbours : ∀ i ∈ apart, i < a.hidden ∧ ∀ j < a.hidden, linked a i j → j ∈ others ++ shifting) :
    a.AtMost D (layerBound a.visible apart.length others.length shifting.length) := fun m fits =>
  atMost_of_patterns D (sloped_of_fits fits sloped)
    (patterns_layer distinct (fits.visible ▸ rank_visible m apart) (neighbours_of_fits fits neighbours))

example : (dbm 2 [4, 1]).AtMost (space Rat) 14 :=
  layer_lemma _ _ [0, 1, 2, 3] [] [4] (by decide) (by decide) (by decide)
example : (sdbm 2 [3, 3]).AtMost (space Rat) 56 :=
  layer_lemma _ _ [0, 1, 2] [3, 4, 5] [] (by decide) (by decide) (by decide)

end SoftDeep
