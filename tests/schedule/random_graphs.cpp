#include "tests/schedule/random_graphs.h"

#include <fmt/core.h>

#include "graph/walk.h"
#include "ir/build.h"

namespace tir2cl::testing {
namespace {

using namespace ir;
using Axes = std::vector<graph::Axis>;

class Generator {
 public:
  explicit Generator(schedule::Random& random) : random_(random) {}

  graph::Graph run() {
    graph_.signature.name = "random";
    type_ = pick<Type>({kFloat32, kFloat32, kFloat32, kFloat16, kInt32});
    for (size_t left = 1 + below(5) / 3 + below(5) / 4; left-- > 0;) graph_.nodes.emplace_back(stage(left == 0));
    return std::move(graph_);
  }

 private:
  size_t below(size_t count) { return random_() % count; }
  bool one_in(size_t count) { return below(count) == 0; }
  template <class T>
  T pick(const std::vector<T>& choices) {
    return choices[below(choices.size())];
  }

  Expr extent(bool is_long) {
    if (!one_in(8))
      return int32(is_long ? pick<int64_t>({8, 12, 17, 24, 33, 40, 64}) : pick<int64_t>({2, 3, 4, 5, 6, 7, 8, 9}));
    if (!is_long) return int32(3);
    if (graph_.signature.sizes.empty()) {
      const Var& size = graph_.signature.sizes.emplace_back(make_var("n", pick<Type>({kInt32, kInt64})));
      graph_.signature.parameters.emplace_back(tensor({ref(size)}, false));
    }
    return ref(graph_.signature.sizes[0]) * pick<int64_t>({1, 1, 2});
  }

  Axes axes(const char* stem, size_t count) {
    Axes made;
    const size_t longest = below(count);
    for (size_t i = 0; i < count; ++i) {
      const Expr length = extent(i == longest);
      made.push_back({make_var(fmt::format("{}{}", stem, i), length->type), length});
    }
    return made;
  }

  /// A texture has its last axis in channels, the one before that along x, and the others along y.
  Memory tensor(const Exprs& shape, bool is_texture, std::optional<Type> type = {}) {
    MemoryNode node{fmt::format("t{}", tensors_++), type.value_or(type_), Scope::Global, shape};
    if (is_texture) {
      node.scope = Scope::Texture;
      node.texture_scope = "global.texture";
      node.image = {shape.end()[-2], int32(1), int32(1)};
      for (size_t i = 0; i + 2 < shape.size(); ++i) node.image.height = node.image.height * shape[i];
    }
    return std::make_shared<MemoryNode>(std::move(node));
  }

  bool can_be_texture(const Exprs& shape) const {
    return type_.is_float() && shape.size() > 2 && is_constant(shape.back(), 4) &&
           std::ranges::all_of(shape, [](const Expr& each) { return as_int(each).has_value(); });
  }

  static Exprs place(const Memory& memory, const Exprs& indices) {
    if (memory->scope != Scope::Texture) return indices;
    Expr row = int32(0);
    for (size_t i = 0; i + 2 < indices.size(); ++i) row = row * memory->shape[i] + indices[i];
    return {indices.end()[-2], row, int32(0), indices.back()};
  }

  /// A read of a new input, along some of the axes. Two of them may form a padded window.
  Expr operand(Axes used) {
    std::erase_if(used, [&](const graph::Axis&) { return one_in(4); });
    if (used.size() > 1 && one_in(2)) std::swap(used[below(used.size())], used.back());
    Exprs shape, indices;
    Expr inside = boolean(true);
    for (const auto& [var, length] : used) {
      if (!shape.empty() && as_int(length).value_or(99) < 6 && one_in(2)) {
        const int64_t stride = pick<int64_t>({1, 2});
        shape.back() = shape.back() * stride;
        indices.back() = indices.back() * stride + ref(var) - 1;
        inside = both(inside, both(at_least(indices.back(), 0), less(indices.back(), shape.back())));
      } else {
        shape.push_back(length);
        indices.push_back(one_in(12) ? floor_div(ref(var), 2) : ref(var));
      }
    }
    if (shape.empty()) shape = {int32(1)}, indices = {int32(0)};
    const Memory input = tensor(shape, can_be_texture(shape) && !one_in(3));
    graph_.signature.parameters.emplace_back(input);
    return guarded(inside, load(input, place(input, indices), type_), constant(type_, pick<int64_t>({0, 0, -2})));
  }

  /// A quantised weight: the last axis picks a field of two bits from a word, and the scale does not depend on it.
  Expr weight(Axes used) {
    const Var field = used.back().var;
    used.pop_back();
    Exprs shape, indices;
    for (const auto& [var, length] : used) shape.push_back(length), indices.push_back(ref(var));
    if (used.empty()) return operand(used);
    const Memory words = tensor(shape, false, kInt32);
    graph_.signature.parameters.emplace_back(words);
    const Expr shifted =
        binary(Op::ShiftRight, load(words, indices, kInt32), cast(kInt32, floor_mod(ref(field), 16)) * 2);
    return (cast(type_, binary(Op::BitAnd, shifted, 3)) - constant(type_, 1)) * operand(used);
  }

  /// A read of what the last stage wrote, at places that wrap around.
  Expr earlier_value(const Axes& used) {
    Exprs indices;
    for (const Expr& length : earlier_->shape) indices.push_back(floor_mod(ir::ref(pick(used).var), length));
    return load(earlier_, place(earlier_, indices), type_);
  }

  graph::Reduction reduction(Axes spatial, const Exprs& results) {
    graph::Reduction made{axes("k", 1 + below(2) + below(4) / 3)};
    const Axes all = (spatial.insert(spatial.end(), made.axes.begin(), made.axes.end()), spatial);
    Expr term = earlier_ && one_in(2) ? earlier_value(all) : operand(all);
    if (!one_in(4)) term = make(one_in(6) ? Op::Sub : Op::Mul, {term, one_in(3) ? weight(all) : operand(all)});
    if (!results.empty()) term = make(Op::Min, {term, results.back()});
    // Long sums of halves would be exact in no order.
    made.reducer = graph::reducer_of(type_.is_half() || one_in(4) ? Op::Max : Op::Add, type_);
    made.terms = {term};
    if (one_in(8)) add_position(made);
    if (one_in(10)) made.condition = less(ref(made.axes[0].var), ir::ref(pick(all).var) + 1);
    for (const Expr& each : made.terms) made.results.push_back(make_var("result", each->type));
    return made;
  }

  /// Makes the reduction an argmax, in which the lowest position wins a tie.
  void add_position(graph::Reduction& made) const {
    graph::Reducer& reducer = made.reducer = graph::reducer_of(Op::Max, type_);
    const Expr mine = ref(reducer.left.emplace_back(make_var("at", kInt32)));
    const Expr theirs = ref(reducer.right.emplace_back(make_var("at", kInt32)));
    const Expr left = ref(reducer.left[0]), right = ref(reducer.right[0]);
    const Expr keeps = either(less(right, left), both(equals(left, right), less(mine, theirs)));
    reducer.combined = {make(Op::Select, {keeps, left, right}), make(Op::Select, {keeps, mine, theirs})};
    reducer.identities.push_back(int32(INT32_MAX));
    made.terms.push_back(cast(kInt32, ref(made.axes[0].var)));
  }

  graph::Stage stage(bool is_last) {
    graph::Stage made{.name = "stage", .axes = axes("i", 1 + below(3))};
    if (one_in(3)) made.axes.push_back({make_var("c"), int32(4)});
    Exprs shape, indices, results;
    for (const auto& [var, length] : made.axes) shape.push_back(length), indices.push_back(ref(var));
    Axes reduced_over = made.axes;
    if (one_in(4)) reduced_over.pop_back();
    Expr value = earlier_ ? earlier_value(made.axes) : operand(made.axes);
    for (size_t left = pick<size_t>({0, 1, 1, 1, 1, 2}); left > 0; --left) {
      const graph::Reduction& added = made.reductions.emplace_back(reduction(reduced_over, results));
      for (const Var& result : added.results) value = value + cast(type_, ref(result));
      results.push_back(ref(added.results[0]));
    }
    if (one_in(2)) value = make(Op::Max, {value, operand(made.axes)});
    const Memory output = tensor(shape, is_last && can_be_texture(shape) && !one_in(3));
    const bool is_in_place = is_last && output->scope != Scope::Texture && one_in(8);
    const Expr before = load(output, place(output, indices), type_);
    made.outputs.push_back({output, place(output, indices), is_in_place ? value + before : value});
    if (is_in_place && one_in(2)) made.outputs[0].condition = equals(floor_mod(indices.back(), 3), 1);
    if (is_last) {
      graph_.signature.parameters.emplace_back(output);
    } else {
      graph_.nodes.emplace_back(graph::Opaque{make_stmt(Alloc{output})});
    }
    if (one_in(6)) {
      made.outputs.push_back({tensor(shape, false), indices, is_in_place ? before : value * 2});
      graph_.signature.parameters.emplace_back(made.outputs.back().tensor);
    }
    earlier_ = output;
    return made;
  }

  schedule::Random& random_;
  graph::Graph graph_;
  Type type_;
  size_t tensors_ = 0;
  Memory earlier_;
};

}  // namespace

graph::Graph random_graph(schedule::Random& random) { return Generator(random).run(); }

schedule::Schedule random_schedule(const schedule::Problem& problem, schedule::Random& random) {
  // The interpreter's time grows with the idle work-items and the unrolled code of a schedule.
  constexpr double kMostCode = 400;
  constexpr double kMostWaves = 2;
  schedule::Schedule here = schedule::plain_schedule(problem.workload(), 4);
  for (size_t steps = 4 + random() % 30; steps > 0; --steps) {
    schedule::Schedule next = neighbour(problem.workload(), here, random);
    const std::vector<schedule::Features> features = problem.features(next);
    if (!features.empty() && features[0].code_size <= kMostCode && features[0].waves_per_group <= kMostWaves)
      here = std::move(next);
  }
  return here;
}

}  // namespace tir2cl::testing
