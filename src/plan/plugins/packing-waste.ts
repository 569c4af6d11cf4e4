// What a card's remainder is likely to come to, given the shares that pods ask for.

/** About how many pods are offered a remainder before it is given up. It was chosen on Alibaba's trace. */
const OFFERS = 30;

/**
 * For each number of thousandths that is free on a card, how many can be expected to go unused. `asked` has the
 * number of shares of each size. A remainder that one of the offers fits is taken, and leaves a smaller one.
 */
export function expectedWaste(asked: Float64Array): number[] {
  const total = asked.reduce((sum, count) => sum + count, 0);
  const sizes = [...asked.keys()].filter((size) => size > 0 && asked[size]! > 0);
  const waste = [0];
  for (let free = 1; free < asked.length; free++) {
    let [fitting, rest] = [0, 0];
    for (let at = 0; sizes[at]! <= free; at++) {
      fitting += asked[sizes[at]!]!;
      rest += asked[sizes[at]!]! * waste[free - sizes[at]!]!;
    }
    const unfilled = (1 - fitting / total) ** OFFERS;
    waste.push(fitting > 0 ? unfilled * free + ((1 - unfilled) * rest) / fitting : free);
  }
  return waste;
}
