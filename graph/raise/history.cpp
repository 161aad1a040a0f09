// Forwards stores to loads. A load's value is found by going back through the writes to its memory, and asking of each
// which of its points stored to the element. The points of an accumulating write that are left open become a reduction:
//
//   for i in 4: total[i] = 0
//   for k in 8, i in 4: total[i] = total[i] + A[i, k]        total[2]   =>   0 + sum(k in 8) of A[2, k]
//
// Going back past the start of an unfinished loop is right only if no earlier iteration wrote the element, and a tensor
// can be read only if no other work-item writes the element. Both are known only later, so they are provisos.

#include "graph/raise/history.h"

#include <algorithm>

#include "ir/scopes.h"

namespace tir2cl::graph::symbolic {
namespace {

using Node = FormulaNode;

constexpr const char* kUnwritten = "it may read local or shared memory that it has not written";
constexpr const char* kCarried = "a loop carries a value that is not a reduction from one iteration to the next";
constexpr const char* kSharedElement = "one work-item may use an element that another writes";
constexpr const char* kRace = "several work-items or lanes may store different values to one element";
constexpr const char* kNoInverse = "it reads back memory whose stores overlap or follow no regular pattern";
constexpr const char* kUnordered = "a loop stores to one element several times, in an order that matters";
constexpr const char* kPunned = "it reads memory back as another type";

const Index& position_of(Atom counter, const Write& write, const Preimage& points) {
  return points.positions[std::ranges::find(write.counters, counter) - write.counters.begin()];
}

/// What one write does to the element that is being read.
struct Effect {
  const Write* write = nullptr;
  Preimage points;
  /// The write's value at those points.
  Formula value;
};

/// Of the points that store to the element, keeps the last. Gives a reason if that cannot be told.
const char* keep_last(Effect& effect) {
  const Write& write = *effect.write;
  Preimage& points = effect.points;
  if (points.free.empty()) return nullptr;
  if (uses_any(points.condition, points.free)) return kUnordered;
  Substitution last;
  for (const Atom free : points.free) {
    const auto is_free = [&](Atom loop) { return position_of(loop, write, points) == Index::of(free); };
    if (std::ranges::any_of(write.loops, is_free)) last.set(free, extent_of(free) - 1);
  }
  for (Index& position : points.positions) position = last(position);
  points.condition = all_of({is_inhabited(points.free), points.condition});
  effect.value = substitute(effect.value, last);
  return uses_any(effect.value, points.free) ? kRace : nullptr;
}

/// Gives a reason if two points that advance together accumulate into the element, so that one's term is lost.
const char* check_accumulation(const Effect& effect) {
  const Write& write = *effect.write;
  for (const Atom counter : write.counters) {
    const Index& position = position_of(counter, write, effect.points);
    const bool is_open = std::ranges::any_of(effect.points.free, [&](Atom free) { return position.uses(free); });
    if (is_open && std::ranges::count(write.loops, counter) == 0) return kRace;
  }
  return nullptr;
}

/// Whether every point of `earlier`, whose statement stands first, runs before every point of `later`.
bool is_in_order(const Effect& earlier, const Effect& later, const Context& context) {
  const Write& a = *earlier.write;
  const Write& b = *later.write;
  if (!share_loop(a, b) || commute(a, b)) return true;
  const Formula both = context.simplify(all_of({earlier.points.condition, later.points.condition}));
  const Context overlap = context.assuming(both);
  for (size_t i = 0; !is_false(both) && i < std::min(a.loops.size(), b.loops.size()) && a.loops[i] == b.loops[i]; ++i) {
    const Index delay = position_of(b.loops[i], b, later.points) - position_of(a.loops[i], a, earlier.points);
    if (!overlap.prover().proves_nonnegative(delay)) return false;
  }
  return true;
}

Formula after(const Effect& effect, const Formula& before) {
  if (!effect.write->accumulates) return choose(effect.points.condition, effect.value, before);
  Node reduction = *effect.value;
  reduction.counters = effect.points.free;
  reduction.args[0] = effect.points.condition;
  // A reducer of several values was recognised together with its initial values, which are its identities.
  if (reduction.reducer)
    return equal(before, identity_of(reduction)) ? make(reduction) : unknown(before->type, kCarried);
  const Formula term = reduction.counters.empty() ? choose(reduction.args[0], reduction.args[1], identity_of(reduction))
                                                  : make(reduction);
  return operation(reduction.op, reduction.type, {before, term});
}

/// Joins the stores of the two sides of one `if` to one element.
bool join_branches(Write& first, const Write& second) {
  if (first.accumulates || second.accumulates || !first.loops.empty() || first.counters != second.counters ||
      first.indices != second.indices || first.value->type != second.value->type) {
    return false;
  }
  const Formulas ours = conjuncts(first.guard);
  const Formulas theirs = conjuncts(second.guard);
  const auto [our_rest, their_rest] = std::ranges::mismatch(ours, theirs, equal);
  const Formula condition = all_of({our_rest, ours.end()});
  if (!equal(negate(condition), all_of({their_rest, theirs.end()}))) return false;
  first = {first.counters,
           {},
           all_of({ours.begin(), our_rest}),
           first.indices,
           choose(condition, first.value, second.value)};
  return true;
}

}  // namespace

History::History(Atoms work_item, std::unordered_set<ir::Memory> written)
    : all_frames_{Frame{std::move(work_item), std::move(written)}}, frames_{&all_frames_.back()} {}

void History::allocate(const ir::Memory& memory) {
  depths_[memory] = frames_.size() - 1;
  if (const auto found = frames_.back()->logs.find(memory); found != frames_.back()->logs.end()) found->second = {};
}

bool History::is_tensor(const ir::Memory& memory) const { return !is_on_chip(memory) && !depths_.contains(memory); }

void History::enter_loop(Atom counter, std::unordered_set<ir::Memory> written) {
  ++loops_seen_;
  frames_.push_back(&all_frames_.emplace_back(Frame{{counter}, std::move(written)}));
}

void History::leave_loop() {
  ++loops_seen_;
  Frame* frame = frames_.back();
  frames_.pop_back();
  for (const ir::Memory& memory : frame->order) {
    if (const auto found = depths_.find(memory); found != depths_.end() && found->second == frames_.size()) continue;
    settled(*frame, memory);
    for (Write& write : frame->logs[memory].writes) {
      write.counters.push_back(frame->counters[0]);
      write.loops.insert(write.loops.begin(), frame->counters[0]);
      write.known_inverse = nullptr;
      add(memory, write);
    }
  }
}

void History::add(const ir::Memory& memory, Write write) {
  ++stores_seen_[memory];
  Frame& frame = *frames_.back();
  if (!frame.logs.contains(memory)) frame.order.push_back(memory);
  Writes& pending = frame.logs[memory].pending;
  if (pending.empty() || !join_branches(pending.back(), write)) pending.push_back(std::move(write));
}

const Writes& History::settled(Frame& frame, const ir::Memory& memory) {
  static const Writes kNone;
  const auto found = frame.logs.find(memory);
  if (found == frame.logs.end()) return kNone;
  auto& [writes, pending] = found->second;
  std::ranges::move(roll_up(std::exchange(pending, {})), std::back_inserter(writes));
  return writes;
}

Formula History::provided(const Formula& value, size_t depth, const Formula& load, const Indices& element,
                          const Context& context) const {
  const char* reason = depth == 0 ? kSharedElement : kCarried;
  if (value->kind == Node::Unknown) return depth == 0 ? value : unknown(value->type, reason);
  auto holds = [frame = frames_[depth], is_loop = depth > 0, load, element, context] {
    return std::ranges::all_of(settled(*frame, load->origin->memory), [&](const Write& write) {
      if (write.value->type != load->type || write.inverse() == nullptr) return false;
      const Preimage points = write.inverse()->at(element, context);
      if (is_false(points.condition)) return true;
      return std::ranges::all_of(frame->counters, [&](Atom counter) {
        const Index delay = position_of(counter, write, points) - Index::of(counter);
        return context.assuming(points.condition).proves(is_loop ? is_nonnegative(delay) : is_zero(delay));
      });
    });
  };
  return make({.kind = Node::Provided,
               .type = value->type,
               .args = {value},
               .reason = reason,
               .proviso = std::make_shared<std::function<bool()>>(std::move(holds))});
}

Formula History::read(const Formula& load, const Indices& element, const Context& context) {
  const ir::Memory& memory = load->origin->memory;
  const size_t outermost = depths_.contains(memory) ? depths_[memory] : 0;
  // For each frame from the innermost, its effects from the latest, as far back as one that surely replaces the
  // element.
  std::vector<std::vector<Effect>> effects;
  const Write* replacing = nullptr;
  bool is_conditional = false;
  for (size_t depth = frames_.size(); replacing == nullptr && depth-- > outermost;) {
    std::vector<Effect>& found = effects.emplace_back();
    const Writes& writes = settled(*frames_[depth], memory);
    for (auto write = writes.rbegin();
         write != writes.rend() && (replacing == nullptr || share_loop(*write, *replacing)); ++write) {
      if (write->value->type != load->type) return unknown(load->type, kPunned);
      if (write->inverse() == nullptr) return unknown(load->type, kNoInverse);
      Effect effect{&*write, write->inverse()->at(element, context)};
      if (is_false(effect.points.condition)) continue;
      effect.value = substitute(write->value, effect.points.values);
      if (const char* reason = write->accumulates ? check_accumulation(effect) : keep_last(effect))
        return unknown(load->type, reason);
      const auto follows = [&](const Effect& later) { return is_in_order(effect, later, context); };
      if (!std::ranges::all_of(found, follows)) return unknown(load->type, kUnordered);
      if (replacing != nullptr) continue;
      if (!write->accumulates && context.proves(effect.points.condition)) {
        replacing = &*write;
        effect.points.condition = truth(true);
      }
      is_conditional |= !write->accumulates && replacing == nullptr;
      found.push_back(std::move(effect));
    }
  }
  Formula value = is_tensor(memory) ? load : unknown(load->type, kUnwritten);
  for (size_t i = effects.size(); i-- > 0;) {
    const size_t depth = frames_.size() - 1 - i;
    if (i + 1 < effects.size() && frames_[depth]->written.contains(memory))
      value = provided(value, depth, load, element, context);
    for (size_t k = effects[i].size(); k-- > 0;) value = after(effects[i][k], value);
  }
  if (is_conditional) value = context.simplify(value);
  return is_tensor(memory) ? provided(value, 0, load, element, context) : value;
}

Formula resolve_provisos(const Formula& formula) {
  if (!formula->kinds.contains(Node::Provided)) return formula;
  if (formula->kind != Node::Provided) return map_args(formula, resolve_provisos);
  std::function<bool()>& proviso = *formula->proviso;
  const bool holds = proviso();
  proviso = [holds] { return holds; };
  return holds ? resolve_provisos(formula->args[0]) : unknown(formula->type, formula->reason);
}

}  // namespace tir2cl::graph::symbolic
