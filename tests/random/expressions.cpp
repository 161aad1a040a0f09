#include "tests/random/expressions.h"

namespace tir2cl::random {
namespace {

using ir::Type;
using Text = std::string;

/// `form` with its `{}` filled in. The braces around `args` fix the order in which they draw their choices.
Text fill(std::string_view form, const std::vector<Text>& args) {
  Text text(form);
  size_t at = 0;
  for (const Text& arg : args) {
    at = text.find("{}", at);
    text.replace(at, 2, arg);
    at += arg.size();
  }
  return text;
}

Text number(int value) { return std::to_string(value); }

bool suits(Precision has, Precision wanted) { return has == Precision::Exact || wanted == Precision::Rounded; }

}  // namespace

Text convert(const Text& value, Type from, Type to) {
  if (from == to) return value;
  Text safe = value;
  if (to.is_float() && from.is_integer()) safe = fill("({} % {})", {value, literal(from, 11)});
  if (from.is_float() && to.is_integer()) {
    safe = fill("T.max(T.min({} * {}, {}), {})",
                {value, literal(from, 16), literal(from, 100), literal(from, to.kind == Type::Int ? -100 : 0)});
  }
  return fill(R"(T.Cast("{}", {}))", {to_string(to), safe});
}

Type Expressions::any_element() {
  if (!choices_.one_in(2))
    return choices_.pick({ir::kFloat32, ir::kFloat32, ir::kFloat32, ir::kFloat16, ir::kFloat16, ir::kFloat64});
  if (choices_.one_in(3)) return ir::kInt32;
  return {choices_.pick({Type::Int, Type::UInt}), choices_.pick<uint8_t>({32, 8, 16, 64})};
}

int Expressions::any_lanes() { return choices_.pick({1, 1, 1, 1, 4, 4, 4, 2, 3, 8, 16}); }

Text Expressions::index(int depth) {
  return choices_.part([&]() -> Text {
    const auto inner = [&] { return index(depth - 1); };
    const auto small = [&] { return number(choices_.pick({2, 4, 3, 8, 5, 7, 16, 1})); };
    const int deeper = depth > 0 ? 1 : 0;
    switch (choices_.weighted({1, 6, 1, 7 * deeper, 2 * deeper, 7 * deeper, deeper, 2 * deeper, deeper})) {
      case 0: return visible.counters.back();
      case 1: return choices_.pick(visible.counters);
      case 2: return number(choices_.between(0, 9));
      case 3: return fill("({} * {} {} {})", {inner(), small(), choices_.pick({"+", "+", "+", "-"}), inner()});
      case 4: return fill("({} {} {})", {inner(), choices_.pick({"-", "+"}), small()});
      case 5:
        return fill(
            choices_.pick({"({} // {})", "({} % {})", "({} // {})", "({} % {})", "T.Div({}, {})", "T.truncmod({}, {})",
                           "({} // -{})", "({} % -{})", "T.shift_right({}, {})", "T.bitwise_and({}, {})"}),
            {inner(), small()});
      case 6: return fill(choices_.pick({"T.min({}, {})", "T.max({}, {})", "({} * {})"}), {inner(), inner()});
      case 7: {
        // Splitting an axis and fusing it again gives these, which a simplifier looks for. Some only resemble them.
        const Text whole = inner();
        const Text factor = small();
        const auto near = [&] { return choices_.one_in(4) ? small() : factor; };
        if (choices_.one_in(2)) return fill("({} // {} * {} + {} % {})", {whole, factor, near(), whole, near()});
        if (choices_.one_in(2))
          return fill("({} % ({} * {}) {} {})", {whole, factor, small(), choices_.pick({"//", "%"}), near()});
        return fill("(({} * {} + {}) {} {})", {whole, factor, inner(), choices_.pick({"//", "%"}), near()});
      }
      default: return fill("T.Select({} < {}, {}, {})", {inner(), inner(), inner(), inner()});
    }
  });
}

Text Expressions::index_below(int count) {
  switch (choices_.weighted({12, 4, 1, 2})) {
    case 0: return fill("({} % {})", {index(2), number(count)});
    case 1: return fill("T.max(T.min({}, {}), 0)", {index(2), number(count - 1)});
    case 2: return fill("(({} * 1103515245 + 12345) // 65536 % {})", {index(1), number(count)});
    default: return fill("({} % {})", {load(ir::kInt32, Precision::Exact), number(count)});
  }
}

Text Expressions::condition(int lanes, int depth) {
  return choices_.part([&]() -> Text {
    const auto inner = [&] { return condition(lanes, depth - 1); };
    const auto relation = [&] { return choices_.pick({"<", "<=", "==", "!=", ">", ">="}); };
    switch (choices_.weighted({4, 4, depth > 0 ? 3 : 0, depth > 0 ? 1 : 0})) {
      case 0: return broadcast(fill("({} {} {})", {index(2), relation(), number(choices_.between(0, 12))}), lanes);
      case 1: {
        const Type type = any_element().with_lanes(lanes);
        return fill("({} {} {})",
                    {value(type, Precision::Exact, depth - 1), relation(), value(type, Precision::Exact, 0)});
      }
      case 2: return fill("({} {} {})", {inner(), choices_.pick({"and", "or"}), inner()});
      default: return fill("(not {})", {inner()});
    }
  });
}

Text Expressions::value(Type type, Precision precision, int depth) {
  if (!type.is_float()) precision = Precision::Exact;
  return choices_.part([&]() -> Text {
    const auto inner = [&] { return value(type, precision, depth - 1); };
    const int deeper = depth > 0 ? 1 : 0;
    switch (choices_.weighted({1, 4, 14 * deeper, 2 * deeper, 2 * deeper, 3 * deeper, deeper})) {
      case 0: return literal(type, 1);
      case 1: return leaf(type, precision);
      case 2: return type.is_float() ? float_operation(type, precision, depth) : integer_operation(type, depth);
      case 3: return fill("T.if_then_else({}, {}, {})", {condition(1, depth - 1), inner(), inner()});
      case 4: return fill("T.Select({}, {}, {})", {condition(type.lanes, depth - 1), inner(), inner()});
      case 5: return conversion(type, precision, depth);
      default: return rearrangement(type, precision, depth);
    }
  });
}

Text Expressions::leaf(Type type, Precision precision) {
  std::vector<Visible::Variable> variables = visible.variables;
  std::erase_if(variables, [&](const auto& variable) {
    return !suits(variable.precision, precision) || (variable.type.is_vector() && variable.type.lanes != type.lanes);
  });
  switch (choices_.weighted({8, 1, 1, variables.empty() ? 0 : 6})) {
    case 0: return load(type, precision);
    case 1: return constant(type);
    case 2: {
      const Text indices =
          type.is_vector() ? fill("T.Ramp({}, {}, {})", {index(2), number(choices_.between(1, 3)), number(type.lanes)})
                           : index(2);
      return convert(indices, ir::kInt32.with_lanes(type.lanes), type);
    }
    default: {
      const Visible::Variable variable = choices_.pick(variables);
      return convert(variable.type.is_vector() ? variable.name : broadcast(variable.name, type.lanes),
                     variable.type.with_lanes(type.lanes), type);
    }
  }
}

Text Expressions::constant(Type type) {
  if (type.is_float()) return literal(type, choices_.pick({0.0, 1.0, -1.0, 0.5, 2.0, -0.25, 3.0, 0.1}));
  const int bits = std::min<int>(type.bits, 48) - (type.kind == Type::Int ? 1 : 0);
  const auto largest = static_cast<double>((int64_t{1} << bits) - 1);
  const double magnitude = choices_.pick({0.0, 1.0, 2.0, 3.0, 7.0, 100.0, largest});
  return literal(type, type.kind == Type::Int && choices_.one_in(3) ? -magnitude : magnitude);
}

/// Never 0, nor -1, which the lowest integer cannot be divided by.
Text Expressions::divisor(Type type, int depth) {
  const bool is_negative = type.kind == Type::Int && choices_.one_in(3);
  if (!choices_.one_in(3)) return literal(type, choices_.pick({2, 3, 4, 7, 16}) * (is_negative ? -1 : 1));
  return fill("(T.bitwise_and({}, {}) + {})",
              {value(type, Precision::Exact, depth - 1), literal(type, 7), literal(type, is_negative ? -9 : 1)});
}

Text Expressions::integer_operation(Type type, int depth) {
  const auto inner = [&] { return value(type, Precision::Exact, depth - 1); };
  switch (choices_.weighted({6, 3, 4, 1})) {
    case 0:
      return fill(choices_.pick({"({} + {})", "({} - {})", "({} * {})", "T.min({}, {})", "T.max({}, {})"}),
                  {inner(), inner()});
    case 1:
      return fill(choices_.pick({"({} // {})", "({} % {})", "T.Div({}, {})", "T.truncmod({}, {})"}),
                  {inner(), divisor(type, depth)});
    case 2:
      return fill(choices_.pick({"T.bitwise_and({}, {})", "T.bitwise_or({}, {})", "T.bitwise_xor({}, {})",
                                 "T.shift_left({}, {})", "T.shift_right({}, {})"}),
                  {inner(), inner()});
    default: return fill(choices_.pick({"T.bitwise_not({})", "T.popcount({})", "T.abs({})"}), {inner()});
  }
}

Text Expressions::float_operation(Type type, Precision precision, int depth) {
  const auto inner = [&] { return value(type, precision, depth - 1); };
  const int rounded = precision == Precision::Rounded ? 1 : 0;
  switch (choices_.weighted({6, 2, 5 * rounded, rounded, 2 * rounded})) {
    case 0:
      return fill(choices_.pick({"({} + {})", "({} - {})", "T.min({}, {})", "T.max({}, {})"}), {inner(), inner()});
    case 1:
      return fill("T.{}({} * {})", {choices_.pick({"fabs", "floor", "ceil", "trunc", "round", "nearbyint"}),
                                    value(type, Precision::Exact, depth - 1), literal(type, 2)});
    // A bounded factor keeps products finite.
    case 2: return fill("({} * T.min(T.max({}, {}), {}))", {inner(), inner(), literal(type, -2), literal(type, 2)});
    case 3: return fill("({} / (T.fabs({}) + {}))", {inner(), inner(), literal(type, 1)});
    default:
      return fill("T.{}(T.min(T.fabs({}), {}) + {})",
                  {choices_.pick({"exp", "sqrt", "rsqrt", "log", "tanh", "sigmoid", "erf", "sin"}), inner(),
                   literal(type, 1), literal(type, 0.5)});
  }
}

Text Expressions::conversion(Type type, Precision precision, int depth) {
  if (choices_.one_in(6)) return fill(R"(T.Cast("{}", {}))", {to_string(type), condition(type.lanes, depth - 1)});
  const Type from = any_element().with_lanes(type.lanes);
  return convert(value(from, precision, depth - 1), from, type);
}

Text Expressions::rearrangement(Type type, Precision precision, int depth) {
  if (type.is_vector() && choices_.one_in(2)) return broadcast(value(type.element(), precision, depth - 1), type.lanes);
  if (type.is_integer() && choices_.one_in(2)) {
    const Type from{type.kind == Type::Int ? Type::UInt : Type::Int, type.bits, type.lanes};
    return fill(R"(T.reinterpret("{}", {}))", {to_string(type), value(from, precision, depth - 1)});
  }
  const int from_lanes = choices_.pick({4, 2, 8});
  Text lanes;
  for (int lane = 0; lane < type.lanes; ++lane)
    lanes += (lane == 0 ? "" : ", ") + number(choices_.between(0, from_lanes - 1));
  return fill("T.Shuffle([{}], [{}])", {value(type.with_lanes(from_lanes), precision, depth - 1), lanes});
}

Tensor Expressions::any_tensor(Type type, Precision precision) {
  std::vector<Tensor> known = tensors;
  std::erase_if(known, [&](const Tensor& tensor) {
    return !suits(tensor.precision, precision) || tensor.size < type.lanes ||
           (tensor.is_texture() && type.lanes != 1 && type.lanes != 4);
  });
  // What a kernel wrote comes first, and is worth reading.
  if (!known.empty() && !choices_.one_in(static_cast<int>(known.size()) + 1))
    return choices_.one_in(2) ? choices_.pick(known) : known[0];
  Tensor input{.type = type.element(), .size = 16 * choices_.between(1, 6)};
  if (type.is_float() && type.bits < 64 && (type.lanes == 1 || type.lanes == 4) && choices_.one_in(2))
    input.width = choices_.pick({4, 2, 1});
  return tensors.emplace_back(script_.add_parameter(input));
}

Text Expressions::load(Type type, Precision precision) {
  std::vector<Tensor> scratch = visible.scratch;
  std::erase_if(scratch,
                [&](const Tensor& tensor) { return !suits(tensor.precision, precision) || tensor.size < type.lanes; });
  const bool is_scratch = !scratch.empty() && !choices_.one_in(2);
  const Tensor tensor = is_scratch ? choices_.pick(scratch) : any_tensor(type, precision);
  const Text loaded =
      tensor.is_texture() ? load_from_texture(tensor, type.lanes) : load_from_buffer(tensor, type.lanes, is_scratch);
  return convert(loaded, tensor.type.with_lanes(type.lanes), type);
}

Text Expressions::load_from_buffer(const Tensor& buffer, int lanes, bool must_stay_inside) {
  const int starts = buffer.size - lanes + 1;
  const int may_stray = must_stay_inside ? 0 : 1;
  const int is_vector = lanes > 1 ? 1 : 0;
  switch (choices_.weighted({4, 3, 2, 2 * may_stray, is_vector, is_vector, may_stray})) {
    case 0: return read(buffer, index_below(starts), lanes);
    case 1: return read(buffer, fill("{} * {}", {index_below(buffer.size / lanes), number(lanes)}), lanes);
    case 2: {
      const Text first = index(2);
      return fill("T.if_then_else(0 <= {} and {} < {}, {}, {})",
                  {first, first, number(starts), read(buffer, first, lanes), constant(buffer.type.with_lanes(lanes))});
    }
    case 3: return read(buffer, index(2), lanes);
    case 4:
      return fill("{}[T.Ramp({}, 1, {}) % {}]",
                  {buffer.name, index(2), number(lanes), broadcast(number(buffer.size), lanes)});
    case 5: {
      const int stride = must_stay_inside ? -1 : choices_.pick({-1, 2, 3});
      return fill("{}[T.Ramp({} + {}, {}, {})]",
                  {buffer.name, index_below(starts), number(lanes - 1), number(stride), number(lanes)});
    }
    default: return read(buffer, fill(R"(T.Cast("int64", {}) * T.int64({}))", {index(2), number(lanes)}), lanes);
  }
}

Text Expressions::load_from_texture(const Tensor& texture, int lanes) {
  const bool may_stray = choices_.one_in(2);
  const Text x = may_stray ? index(1) : index_below(texture.width);
  const Text y = may_stray ? index(2) : index_below(texture.height());
  const Text channel = lanes == 4           ? "T.Ramp(0, 1, 4)"
                       : choices_.one_in(2) ? index_below(4)
                                            : number(choices_.between(0, 3));
  Text loaded = fill("T.texture2d_load({}, {}, {}, {})", {texture.name, x, y, channel});
  if (!may_stray || choices_.one_in(2)) return loaded;
  // The optimiser may drop a guard that the border stands in for, so some that it does not stand in for are tried too.
  return fill("T.if_then_else(0 <= {} and {} < {} and 0 <= {} and {} < {}, {}, {})",
              {x, x, number(texture.width - choices_.pick({0, 0, 1})), y, y, number(texture.height()), loaded,
               literal(texture.type.with_lanes(lanes), choices_.pick({0, 0, 1}))});
}

}  // namespace tir2cl::random
