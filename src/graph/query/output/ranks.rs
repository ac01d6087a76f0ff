//! How far each target of a result is from those that nothing in it depends on. A cycle counts as
//! one target.

/// `successors` holds, for each position, the positions that it depends on.
pub(super) fn ranks(successors: &[Vec<usize>], choose: fn(usize, usize) -> usize) -> Vec<usize> {
    let (component, order) = components(successors);
    let mut of_component: Vec<Option<usize>> = vec![None; successors.len()];
    for &at in &order {
        let rank = *of_component[component[at]].get_or_insert(0);
        for other in successors[at].iter().map(|next| component[*next]) {
            if other != component[at] {
                let known = of_component[other].unwrap_or(rank + 1);
                of_component[other] = Some(choose(known, rank + 1));
            }
        }
    }
    let rank_of = |component: &usize| of_component[*component].unwrap_or(0);
    component.iter().map(rank_of).collect()
}

pub(super) fn reversed(successors: &[Vec<usize>]) -> Vec<Vec<usize>> {
    let mut predecessors = vec![Vec::new(); successors.len()];
    for (at, all) in successors.iter().enumerate() {
        for next in all {
            predecessors[*next].push(at);
        }
    }
    predecessors
}

/// Finds the strongly connected components, by Kosaraju's algorithm. Returns the component of each
/// position, and all positions in an order that has users before what they use.
pub(super) fn components(successors: &[Vec<usize>]) -> (Vec<usize>, Vec<usize>) {
    let predecessors = reversed(successors);
    let mut component = vec![usize::MAX; successors.len()];
    let mut order = Vec::with_capacity(successors.len());
    for leader in finishing_order(successors).into_iter().rev() {
        let mut pending = vec![leader];
        while let Some(at) = pending.pop() {
            if component[at] == usize::MAX {
                component[at] = leader;
                order.push(at);
                pending.extend(&predecessors[at]);
            }
        }
    }
    (component, order)
}

/// The order in which a depth-first search leaves the positions. It does not recurse, since a chain
/// of dependencies may be very long.
fn finishing_order(successors: &[Vec<usize>]) -> Vec<usize> {
    let mut is_entered = vec![false; successors.len()];
    let mut finished = Vec::with_capacity(successors.len());
    for root in 0..successors.len() {
        let mut path = Vec::new();
        if !std::mem::replace(&mut is_entered[root], true) {
            path.push((root, successors[root].iter()));
        }
        while let Some((at, rest)) = path.last_mut() {
            if let Some(&next) = rest.find(|next| !is_entered[**next]) {
                is_entered[next] = true;
                path.push((next, successors[next].iter()));
            } else {
                finished.push(*at);
                path.pop();
            }
        }
    }
    finished
}
