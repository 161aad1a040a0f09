#include <algorithm>

#include "tests/random/generator.h"

namespace tir2cl::random {
namespace {

using ir::Type;

/// A kernel of any statements, in which each work-item ends by storing elements that are its own.
class KernelWriter {
 public:
  explicit KernelWriter(Generator& generator)
      : generator_(generator),
        choices_(generator.choices),
        script_(generator.script),
        make_(generator.expressions),
        visible_(make_.visible) {}

  Tensor write_kernel(bool is_result) {
    const size_t depth = script_.depth();
    visible_ = {};
    if (choices_.one_in(8)) {
      const Type type = choices_.pick({ir::kFloat32, ir::kInt32});
      visible_.variables.push_back({script_.add_scalar(type), type});
    }
    if (choices_.one_in(12)) counter(script_.open_loop("range", 2));
    open_threads();
    statements(2, true);
    Tensor output = store_results(is_result);
    script_.return_to(depth);
    return output;
  }

 private:
  /// Puts back the indentation and the names.
  class Nested {
   public:
    explicit Nested(KernelWriter& writer)
        : writer_(writer), depth_(writer.script_.depth()), visible_(writer.visible_) {}
    Nested(const Nested&) = delete;
    Nested& operator=(const Nested&) = delete;
    ~Nested() {
      writer_.script_.return_to(depth_);
      writer_.visible_ = std::move(visible_);
    }

   private:
    KernelWriter& writer_;
    size_t depth_;
    Visible visible_;
  };

  /// A number made of counters, with a value of its own for each of their combinations.
  struct Rank {
    std::string text;
    int count = 1;

    void add(const std::string& counter, int extent) {
      text = text.empty() ? counter : fmt::format("({} * {} + {})", text, extent, counter);
      count *= extent;
    }
  };

  Precision any_precision(Type type) {
    return type.is_float() && !choices_.one_in(2) ? Precision::Rounded : Precision::Exact;
  }
  const std::string& counter(std::string name) { return visible_.counters.emplace_back(std::move(name)); }
  std::string_view any_loop() { return choices_.pick({"range", "T.unroll"}); }

  void open_threads() {
    const auto open = [&](std::string_view tag, int extent) {
      const std::string name = counter(script_.open_thread(tag, extent));
      global_.add(name, extent);
      if (!tag.starts_with("block")) in_group_.add(name, extent);
      if (tag.starts_with("thread")) threads_.push_back(name);
    };
    if (choices_.one_in(4)) open("blockIdx.y", choices_.between(1, 3));
    open("blockIdx.x", choices_.between(1, 5));
    has_vthreads_ = choices_.one_in(5);
    if (has_vthreads_) open("vthread", choices_.between(2, 3));
    if (choices_.one_in(3)) open("threadIdx.y", choices_.between(1, 3));
    open("threadIdx.x", choices_.pick({1, 4, 8, 2, 3, 7, 16, 24}));
  }

  /// `is_uniform` says that the whole group gets here together.
  void statements(int depth, bool is_uniform) {
    const int uniform = is_uniform ? 1 : 0;
    const auto statement = [&] {
      const int kind = choices_.weighted(
          {6, 3, 3, 2 * uniform, has_vthreads_ ? 0 : uniform, depth > 0 && !locals_.empty() ? 6 : 0, uniform});
      if (kind == 1) bind_variable();
      if (kind == 2) fill_local(depth);
      if (kind == 3) fill_shared();
      if (kind == 4) reduce();
      if (kind == 5) update_under_control(depth, is_uniform);
      if (kind == 6) count_atomically();
      return kind != 0;
    };
    for (int count = 0; count < depth + 2 && choices_.part(statement); ++count) continue;
  }

  void bind_variable() {
    const Type element = make_.any_element();
    const Type type = element.with_lanes(make_.any_lanes());
    const Visible::Variable variable{script_.fresh("x"), type, any_precision(type)};
    script_.line("{}: T.{} = {}", variable.name, to_string(type), make_.value(type, variable.precision, 2));
    visible_.variables.push_back(variable);
  }

  void fill_local(int depth) {
    const Type type = make_.any_element();
    const int lanes = make_.any_lanes();
    const int count = choices_.between(1, 3);
    const Tensor local =
        script_.allocate({.type = type, .size = lanes * count, .precision = any_precision(type)}, "local");
    {
      const Nested loop(*this);
      store(local, fmt::format("{} * {}", counter(script_.open_loop(any_loop(), count)), lanes), lanes, 1);
    }
    visible_.scratch.push_back(local);
    locals_.push_back(local.name);
    if (depth > 0 && choices_.one_in(2)) update_under_control(depth, false);
  }

  /// Adds to some of a local array.
  void update(Tensor local) {
    const int lanes = std::min(make_.any_lanes(), local.size >= 4 ? 4 : local.size);
    const std::string position = fmt::format("{} * {}", make_.index_below(local.size / lanes), lanes);
    // So that sums stay small, no term holds an earlier sum.
    const Nested terms(*this);
    std::erase_if(visible_.scratch, [&](const Tensor& tensor) { return tensor.name == local.name; });
    const std::string term = make_.value(local.type.with_lanes(lanes), local.precision, 2);
    script_.line("{}", write(local, position, lanes, fmt::format("{} + {}", read(local, position, lanes), term)));
  }

  void update_under_control(int depth, bool is_uniform) {
    std::vector<Tensor> locals = visible_.scratch;
    std::erase_if(locals,
                  [&](const Tensor& tensor) { return std::ranges::find(locals_, tensor.name) == locals_.end(); });
    if (locals.empty()) return;
    const Tensor local = choices_.pick(locals);
    const auto body = [&](bool stays_uniform) {
      statements(depth - 1, is_uniform && stays_uniform);
      update(local);
    };
    const Nested nested(*this);
    switch (choices_.weighted({5, 3, 1, 1})) {
      case 0: {
        const std::string_view kind = any_loop();
        counter(script_.open_loop(kind, choices_.between(1, 5)));
        const bool jumps = !has_vthreads_ && choices_.one_in(5);
        if (jumps) jump();
        return body(!jumps);
      }
      case 1: {
        {
          const Nested then(*this);
          script_.open("if {}:", make_.condition(1, 2));
          body(false);
        }
        if (!choices_.one_in(2)) return;
        script_.open("else:");
        return body(false);
      }
      case 2: {
        const std::string first = make_.index(1);
        const std::string name = script_.fresh("i");
        script_.open("for {0} in range({1}, {1} + {2}):", name, first, make_.index_below(4));
        counter(name);
        return body(false);
      }
      default: {
        const Tensor left = script_.allocate({.type = ir::kInt32}, "local");
        script_.line("{}[0] = {}", left.name, make_.index_below(9));
        script_.open("while 0 < {}[0]:", left.name);
        script_.line("{0}[0] = {0}[0] // 2", left.name);
        visible_.scratch.push_back(left);
        return body(false);
      }
    }
  }

  /// No barrier is written: the compiler has to find where they go.
  void fill_shared() {
    const Type type = make_.any_element();
    const int lanes = choices_.pick({1, 1, 2, 4});
    const Tensor shared =
        script_.allocate({.type = type, .size = in_group_.count * lanes, .precision = any_precision(type)}, "shared");
    const std::string position = fmt::format("{} * {}", permuted(in_group_), lanes);
    store(shared, position, lanes, 1);
    visible_.scratch.push_back(shared);
    if (choices_.one_in(3))
      script_.line("{}", write(shared, position, lanes,
                               read(shared, fmt::format("{} * {}", permuted(in_group_), lanes), lanes)));
  }

  void reduce() {
    const bool is_sum = !choices_.one_in(3);
    const Type type = choices_.pick({ir::kFloat32, ir::kInt32, ir::kFloat16});
    const Tensor result =
        script_.allocate({.type = type, .precision = type.is_float() ? Precision::Rounded : Precision::Exact}, "local");
    const std::string value = fmt::format("T.max({}, {})", make_.value(type, result.precision, 1), literal(type, -100));
    const std::string condition = choices_.one_in(3) ? make_.condition(1, 0) : "T.bool(True)";
    const std::string threads =
        threads_.size() > 1 && choices_.one_in(3) ? threads_[0] + ", " + threads_[1] : choices_.pick(threads_);
    const size_t depth = script_.depth();
    script_.open(
        R"(with T.attr(T.comm_reducer(lambda a, b: {}, [{}]), "reduce_scope", T.reinterpret("handle", T.uint64(0))):)",
        is_sum ? "a + b" : "T.max(a, b)", literal(type, is_sum ? 0 : -100));
    script_.line("T.tvm_thread_allreduce(T.uint32(1), {}, {}, {}[0], {})", value, condition, result.name, threads);
    script_.return_to(depth);
    visible_.scratch.push_back(result);
  }

  void count_atomically() {
    const Tensor bins = script_.add_parameter({.type = ir::kInt32, .size = 8});
    const std::string_view name = choices_.pick({"atomic_add", "atomic_max", "atomic_xor"});
    const std::string bin = make_.index_below(bins.size);
    script_.line(R"(T.call_extern("int32", "{}", T.address_of({}[{}]), {}))", name, bins.name, bin,
                 make_.value(ir::kInt32, Precision::Exact, 1));
  }

  void jump() {
    const Nested nested(*this);
    script_.open("if {}:", make_.condition(1, 1));
    script_.line("{}", choices_.pick({"break", "continue"}));
  }

  /// The same numbers in another order.
  std::string permuted(const Rank& rank) {
    switch (choices_.weighted({4, 1, 1, rank.count % 2 == 0 ? 1 : 0})) {
      case 0: return rank.text;
      case 1: return fmt::format("({} - {})", rank.count - 1, rank.text);
      case 2: return fmt::format("(({} + {}) % {})", rank.text, choices_.between(1, 5), rank.count);
      default: return fmt::format("({0} % 2 * {1} + {0} // 2)", rank.text, rank.count / 2);
    }
  }

  /// Stores `lanes` neighbours: as a vector, or from a loop that is still to be vectorised.
  void store(const Tensor& tensor, const std::string& position, int lanes, int depth) {
    if (lanes == 1 || !choices_.one_in(3)) {
      script_.line("{}",
                   write(tensor, position, lanes, make_.value(tensor.type.with_lanes(lanes), tensor.precision, depth)));
      return;
    }
    const Nested loop(*this);
    const std::string lane = counter(script_.open_loop("T.vectorized", lanes));
    const std::string value = make_.value(tensor.type, tensor.precision, depth);
    script_.line("{}", write(tensor, tensor.is_texture() ? position : position + " + " + lane, 1, value));
  }

  Tensor store_results(bool is_result) {
    const bool is_texture = choices_.one_in(3);
    const Type type = is_texture ? choices_.pick({ir::kFloat32, ir::kFloat16}) : make_.any_element();
    const int lanes = is_texture ? 4 : make_.any_lanes();
    if (const int repeats = choices_.pick({1, 1, 1, 2, 3}); repeats > 1)
      global_.add(counter(script_.open_loop(any_loop(), repeats)), repeats);
    const std::string rank = permuted(global_);
    // As when a tile does not divide the output.
    const int width = is_texture ? std::min(choices_.between(1, 7), global_.count) : 1;
    const int count = std::max(global_.count - choices_.pick({0, 0, 1, 5}), width) / width * width;
    if (count < global_.count) script_.open("if {} < {}:", rank, count);
    Tensor output = generator_.add_output(
        {.type = type, .size = count * lanes, .width = is_texture ? width : 0, .precision = any_precision(type)},
        is_result);
    const std::string position = fmt::format("{} * {}", rank, lanes);
    store(output, position, lanes, 3);
    if (choices_.one_in(8)) {
      const std::string term = make_.value(type.with_lanes(lanes), output.precision, 1);
      script_.line("{}", write(output, position, lanes, read(output, position, lanes) + " + " + term));
    }
    return output;
  }

  Generator& generator_;
  Choices& choices_;
  Script& script_;
  Expressions& make_;
  Visible& visible_;
  Rank global_, in_group_;
  std::vector<std::string> threads_, locals_;
  bool has_vthreads_ = false;
};

}  // namespace

Tensor Generator::any_kernel(bool is_result) { return KernelWriter(*this).write_kernel(is_result); }

std::string generate(Choices& choices, const std::string& name, bool layers_only) {
  Generator generator{choices};
  const auto stage = [&](bool is_result) {
    const int kind = choices.weighted({layers_only ? 0 : 8, 1, 1});
    const Tensor output = kind == 0   ? generator.any_kernel(is_result)
                          : kind == 1 ? generator.padded_convolution(is_result)
                                      : generator.matrix_product(is_result);
    generator.expressions.tensors.insert(generator.expressions.tensors.begin(), output);
    return true;
  };
  if (!layers_only && choices.one_in(5)) {
    const auto write = choices.pick(
        {&Generator::scheduled_reduction, &Generator::scheduled_windows, &Generator::scheduled_recurrence});
    (generator.*write)();
  } else {
    for (int count = 0; count < 2 && choices.part([&] { return choices.one_in(3) && stage(choices.one_in(4)); });
         ++count)
      continue;
    choices.part([&] { return stage(true); });
  }
  return generator.script.text(name);
}

}  // namespace tir2cl::random
