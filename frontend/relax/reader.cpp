// Reads a Relax function by running it on values that stand for tensors. What remains is a list of calls:
//
//   pair = R.call_tir(cls.split, (x,), out_ty=[...])          split(x, pair_0, pair_1)
//   half = R.reshape(pair[1], R.shape([n * 4]))         =>    negate(pair_1 seen as (n * 4), y)
//   y = R.call_tir(cls.negate, (half,), out_ty=...)

#include <fmt/core.h>

#include <algorithm>

#include "frontend/limits.h"
#include "frontend/relax/dataflow.h"
#include "frontend/relax/shapes.h"
#include "frontend/script/declarations.h"
#include "frontend/script/expressions.h"
#include "frontend/script/textures.h"
#include "frontend/script/typing.h"
#include "ir/build.h"
#include "ir/layer.h"

namespace tir2cl::frontend::relax {
namespace {

struct Object;
using Objects = std::vector<Object>;

struct Tuple {
  std::shared_ptr<const Objects> fields;
  /// The number of objects in it at any depth.
  size_t size = 0;
  bool has_unstated_shape = false;
};

/// What a Relax expression gives: a tensor, a scalar, a shape or a tuple.
struct Object : std::variant<Tensor, Expr, Exprs, Tuple> {
  using variant::variant;
};

constexpr const char* kOtherWays =
    "`tir2cl.tvm.optimize` puts tir2cl's kernels into a module that TVM runs; `--function NAME` or `--tir-only` takes "
    "the TIR functions alone";

void check_count(size_t count, std::string_view things, Location location) {
  if (count > kMaxModelCalls)
    throw ProgramError(location, fmt::format("this model is too large: the limit is {} {}", kMaxModelCalls, things));
}

/// A name is repeated in every tensor and launch that comes of it.
std::string_view checked_name(std::string_view name, Location location) {
  if (name.size() <= kMaxValueBytes) return name;
  throw ProgramError(location, fmt::format("this name is too long: the limit is {} bytes", kMaxValueBytes));
}

bool has_unstated_shape(const Object& object) {
  if (const auto* tuple = std::get_if<Tuple>(&object)) return tuple->has_unstated_shape;
  return std::holds_alternative<Tensor>(object) && !std::get<Tensor>(object).shape;
}

Tuple make_tuple(Objects fields, Location location) {
  size_t size = fields.size();
  for (const Object& field : fields) {
    if (const auto* inner = std::get_if<Tuple>(&field)) size += inner->size;
  }
  check_count(size, "fields in a tuple", location);
  const bool is_unstated = std::ranges::any_of(fields, has_unstated_shape);
  return {std::make_shared<const Objects>(std::move(fields)), size, is_unstated};
}

ProgramError wrong_field(const Tuple& tuple, Location location) {
  return {location, fmt::format("this tuple has {} fields", tuple.fields->size())};
}

/// The pass of TVM that turns an operator into a call of a TIR function. Empty if there is none.
std::string_view lowering_pass(const std::string& op) {
  const auto is_part = [&](std::string_view part) { return contains(op, part); };
  if (std::ranges::any_of(std::array{"call", "builtin", "vm.", "memory."}, is_part)) return {};
  if (std::ranges::any_of(std::array{"cumsum", "cumprod", "sort", "topk"}, is_part)) return "DispatchSortScan";
  return op == "multinomial_from_uniform" ? "DispatchSampling" : "LegalizeOps";
}

/// For `R.nn.relu(x)` this is `nn.relu`. Empty if the node is no call of the Relax dialect.
std::string operator_of(const Node& node) {
  if (node.kind != Node::Call) return {};
  std::string name;
  const Node* part = &node[0];
  for (; part->kind == Node::Attribute; part = part->children[0])
    name.insert(0, fmt::format("{}{}", part->text, name.empty() ? "" : "."));
  return part->is_name("R") ? name : "";
}

/// A call's argument at `position`, or with one of the `keywords`. Null if it is left out or `None`.
const Node* find_argument(const Node& call, size_t position, std::initializer_list<std::string_view> keywords) {
  for (size_t i = 1; i < call.children.size(); ++i) {
    const Node& argument = call[i];
    const bool is_keyword = argument.kind == Node::Keyword;
    if (is_keyword ? std::ranges::count(keywords, argument.text) == 0 : i != position + 1) continue;
    const Node& value = is_keyword ? argument[0] : argument;
    return value.is_name("None") ? nullptr : &value;
  }
  return nullptr;
}

const Node& argument(const Node& call, size_t position, std::initializer_list<std::string_view> keywords) {
  if (const Node* found = find_argument(call, position, keywords)) return *found;
  throw ProgramError(call.location, fmt::format("`{}` needs `{}`", call[0].source, *keywords.begin()));
}

/// The extents in `(n, 8)` or `R.shape([n, 8])`. Nothing for a shape that is missing, or is a variable.
std::optional<Nodes> extents_in(const Node* shape) {
  if (shape != nullptr && operator_of(*shape) == "shape") shape = find_argument(*shape, 0, {"value"});
  return shape != nullptr && shape->kind == Node::List ? std::optional(shape->children) : std::nullopt;
}

/// The value of an attribute in the function's `R.func_attr`, or null.
const Node* find_attribute(const Statement& def, std::string_view key) {
  for (const Statement& statement : def.body) {
    if (statement.kind != Statement::Expression || operator_of(*statement.value) != "func_attr") continue;
    for (const Node* entry : argument(*statement.value, 0, {"attrs"}).children) {
      const bool is_pair = entry != nullptr && entry->kind == Node::Slice && entry->children[0] != nullptr;
      if (is_pair && (*entry)[0].kind == Node::String && string_value((*entry)[0].text) == key)
        return entry->children[1];
    }
  }
  return nullptr;
}

class Reader {
 public:
  Reader(const Script& script, const Unit& unit, Budget& budget, ir::Diagnostics& diagnostics)
      : context_(script, unit, diagnostics), budget_(budget) {
    context_.uses_image_arrays = unit.is_tirx;
  }

  std::optional<Dataflow> read() {
    const Statement& def = *context_.unit->def;
    context_.location = def.target->location;
    flow_.function = {.name = context_.unit->name, .location = context_.location};
    context_.attempt([&] {
      declare_parameters(def);
      const Object result = run(def);
      add_arguments(result, context_.location, flow_.results);
      count_parameters(flow_.results.size(), context_.location);
    });
    for (const auto& [size, fate] : context_.declared) flow_.function.sizes.push_back(size);
    std::ranges::sort(flow_.function.sizes, {}, &ir::VarNode::id);
    return context_.has_failed() ? std::nullopt : std::optional(std::move(flow_));
  }

 private:
  [[noreturn]] void refuse(Location location, const std::string& what) const {
    throw ProgramError(location, fmt::format("`{}` cannot be compiled as a whole, since {}", flow_.function.name, what),
                       kOtherWays);
  }

  void count_parameters(size_t count, Location location) {
    check_count(parameters_ += count, "parameters, with its results and constants", location);
    budget_.spend(Budget::Parameters, count, location);
  }

  // Sizes.

  /// A name for a size stands for all of its arithmetic, so a chain of bindings could double that at each step.
  void check_size(const Expr& value, Location location) {
    if (value->size > kMaxModelScalarSize) {
      throw ProgramError(location, fmt::format("this size is too intricate: the limit is {} operations, with those "
                                               "of the sizes that it names",
                                               kMaxModelScalarSize));
    }
    budget_.spend(Budget::Operations, value->size, location);
  }

  Expr evaluate_scalar(const Node& node) {
    Expr value = evaluate_expr(context_, node);
    check_size(value, node.location);
    return value;
  }

  Exprs evaluate_shape(Nodes nodes) {
    Exprs shape = evaluate_extents(context_, nodes);
    for (const Expr& extent : shape) check_size(extent, nodes[0]->location);
    return shape;
  }

  /// Throws `text` if the shapes cannot be the same. Where that depends on the sizes, each call asserts it.
  void require_same(const Exprs& a, const Exprs& b, const std::string& text, Location location) {
    budget_.spend(Budget::Operations, text.size(), location);
    if (!require_same_shape(a, b, text, location, flow_.function.body)) throw ProgramError(location, text);
  }

  /// The name that the node is, in quotes or not, if nothing has given that name a value yet.
  std::string_view unbound_size(const Node& node) {
    const Node& bare = node.kind == Node::String ? context_.parse(string_value(node.text), node.location) : node;
    if (bare.kind != Node::Name || context_.names.find(bare.text) != nullptr) return {};
    const auto& constants = context_.script.outline.constants;
    const auto found = constants.find(bare.text);
    return found == constants.end() || contains(found->second, "TypeVar(") ? bare.text : std::string_view();
  }

  /// In a signature, where a new name is a symbolic size.
  Exprs declare_extents(Nodes nodes) {
    const std::function<void(const Node&)> declare = [&](const Node& node) {
      if (node.kind == Node::String) return declare(context_.parse(string_value(node.text), node.location));
      if (const std::string_view name = unbound_size(node); !name.empty())
        context_.names.bind(name, context_.declare_variable(checked_name(name, node.location), ir::kInt64));
      for (const Node* child : node.children.subspan(node.kind == Node::Call ? 1 : 0)) {
        if (child != nullptr) declare(*child);
      }
    };
    for (const Node* node : nodes) declare(*node);
    return evaluate_shape(nodes);
  }

  /// Gives the new names among `nodes` the values in `actual`, and requires the others to have those.
  void match_extents(Nodes nodes, const Exprs& actual, Location location) {
    for (size_t axis = 0; axis < std::min(nodes.size(), actual.size()); ++axis) {
      if (const std::string_view name = unbound_size(*nodes[axis]); !name.empty())
        context_.names.bind(name, actual[axis]);
    }
    const Exprs wanted = evaluate_shape(nodes);
    const std::string text = fmt::format("a shape of {} is stated to be {}", describe(actual), describe(wanted));
    require_same(actual, wanted, text, location);
  }

  // Types.

  std::optional<Exprs> find_shape(const Node& tensor_type) {
    const Node* shape = find_argument(tensor_type, 0, {"shape"});
    if (const auto extents = extents_in(shape)) return evaluate_shape(*extents);
    return shape != nullptr ? std::optional(expect<Exprs>(*shape, "a shape")) : std::nullopt;
  }

  Type element_type(const Node& node) {
    const Type type = evaluate_type(context_, node);
    if (type.is_vector()) throw ProgramError(node.location, "a tensor's elements must be scalars");
    return type;
  }

  /// Holds `object` to an annotation, which may also name its sizes.
  void match(const Node& type, Object& object) {
    const std::string kind = operator_of(type);
    const auto extents = extents_in(kind.empty() ? nullptr : find_argument(type, 0, {"shape", "values"}));
    if (auto* tensor = std::get_if<Tensor>(&object); tensor != nullptr && kind == "Tensor") {
      if (!tensor->shape) tensor->shape = find_shape(type);
      if (extents) match_extents(*extents, *tensor->shape, type.location);
      const Node* dtype = find_argument(type, 1, {"dtype"});
      if (dtype == nullptr) return;
      std::optional<Type>& known = flow_.data[tensor->data].type;
      if (!known) known = element_type(*dtype);
      if (known != element_type(*dtype))
        throw ProgramError(dtype->location, fmt::format("this tensor holds `{}`", to_string(*known)));
    } else if (const auto* shape = std::get_if<Exprs>(&object); shape != nullptr && extents) {
      match_extents(*extents, *shape, type.location);
    } else if (const auto* scalar = std::get_if<Expr>(&object); scalar != nullptr && kind == "Prim") {
      if (const Node* size = find_argument(type, 1, {"value"})) match_extents({&size, 1}, {*scalar}, type.location);
    } else if (auto* tuple = std::get_if<Tuple>(&object); tuple != nullptr && kind == "Tuple") {
      Objects fields = *tuple->fields;
      if (fields.size() != type.children.size() - 1) throw wrong_field(*tuple, type.location);
      for (size_t i = 0; i < fields.size(); ++i) match(type[i + 1], fields[i]);
      *tuple = make_tuple(std::move(fields), type.location);
    }
  }

  // The signature.

  /// Calls `function` with the position, the name and the annotation of each parameter.
  static void for_each_parameter(const Statement& def,
                                 const std::function<void(size_t, const Node&, const Node&)>& function) {
    for (size_t i = 0; const Node* parameter : def.value->children) {
      if (parameter->kind != Node::Slice || parameter->children[0] == nullptr || parameter->children[1] == nullptr)
        throw ProgramError(parameter->location, "this parameter has no type", "write `name: R.Tensor(shape, dtype)`");
      function(i++, (*parameter)[0], (*parameter)[1]);
    }
  }

  void declare_parameters(const Statement& def) {
    const Node* count = find_attribute(def, "num_input");
    const int64_t inputs = count != nullptr ? evaluate_constant(context_, *count) : INT64_MAX;
    for_each_parameter(def, [&](size_t position, const Node& name, const Node& type) {
      if (objects_.contains(name.text))
        throw ProgramError(name.location, fmt::format("there are two parameters named `{}`", name.text));
      context_.location = name.location;
      bind(name, declare(std::string(checked_name(name.text, name.location)), type,
                         std::cmp_greater_equal(position, inputs)));
    });
  }

  /// A tuple gives a parameter for each field. A shape gives none, since `--size` can give any size.
  Object declare(const std::string& name, const Node& type, bool is_constant) {
    const std::string kind = operator_of(type);
    if (kind == "Tuple") {
      Objects fields;
      for (const Node* field : type.children.subspan(1))
        fields.push_back(declare(fmt::format("{}_{}", name, fields.size()), *field, is_constant));
      return make_tuple(std::move(fields), type.location);
    }
    if (kind == "Prim" || !dialect_name(context_, type).empty()) return declare_scalar(name, type);
    const auto extents = extents_in(kind.empty() ? nullptr : find_argument(type, 0, {"shape", "values"}));
    if (kind == "Shape" && extents) return declare_extents(*extents);
    if (kind != "Tensor" || !extents)
      refuse(type.location, fmt::format("its parameter `{}` is not a tensor with a stated shape", name));
    count_parameters(1, type.location);
    const Buffer layout{.type = element_type(argument(type, 1, {"dtype"})), .shape = declare_extents(*extents)};
    // A device is written as `opencl:1:global.texture`.
    const Node* device = find_argument(type, 2, {"vdevice"});
    const std::string place = device != nullptr && device->kind == Node::String ? string_value(device->text) : "";
    PointerStorage storage{.name = name, .is_parameter = true};
    place_parameter(context_, storage, layout, is_texture_scope(place) ? place.substr(place.rfind(':') + 1) : "global");
    ir::MemoryNode node = *storage.memory;
    node.is_constant = is_constant;
    const ir::Memory memory = std::make_shared<const ir::MemoryNode>(std::move(node));
    flow_.function.parameters.emplace_back(memory);
    return add({Data::Parameter, name, layout.type, context_.location, memory}, layout.shape);
  }

  Expr declare_scalar(const std::string& name, const Node& type) {
    count_parameters(1, type.location);
    const bool is_call = type.kind == Node::Call;
    const Node* size = is_call ? find_argument(type, 1, {"value"}) : nullptr;
    const Node* dtype = is_call ? find_argument(type, 0, {"dtype"}) : &type;
    const ir::Var var = ir::make_var(name, dtype != nullptr ? element_type(*dtype) : ir::kInt64);
    flow_.function.parameters.emplace_back(var);
    // An earlier parameter's shape may have used the name as a size, which the scalar must then equal.
    if (const Value* earlier = context_.names.find(name); earlier != nullptr && var->type.is_integer()) {
      require_same_shape({to_integer(*earlier, type.location)}, {ir::ref(var)},
                         fmt::format("`{}` differs from the extent of that name", name), type.location,
                         flow_.function.body);
    }
    if (size != nullptr && var->type.is_integer()) match_extents({&size, 1}, {ir::ref(var)}, type.location);
    return ir::ref(var);
  }

  // Statements.

  void bind(const Node& name, Object object) {
    if (name.kind != Node::Name) throw ProgramError(name.location, "expected a name to bind");
    if (const auto* scalar = std::get_if<Expr>(&object)) context_.names.bind(name.text, *scalar);
    objects_.insert_or_assign(name.text, std::move(object));
  }

  Object run(const Statement& def) {
    std::optional<Object> result = run(def.body);
    if (!result) throw ProgramError(def.target->location, fmt::format("`{}` returns nothing", def.target->text));
    // For a constant that is returned as it is, only the signature states the shape and the type.
    if (def.returned != nullptr && has_unstated_shape(*result)) match(*def.returned, *result);
    return std::move(*result);
  }

  /// Gives what a `return` among the statements gives.
  std::optional<Object> run(const std::vector<Statement>& body) {
    for (const Statement& statement : body) {
      context_.statement = &statement;
      context_.location = statement.location;
      if (statement.kind == Statement::Return && statement.value != nullptr)
        return evaluate(*statement.value, "returned");
      if (statement.kind == Statement::With && operator_of((*statement.value)[0]) == "dataflow") {
        if (auto result = run(statement.body)) return result;
      } else if (statement.kind == Statement::Assign && statement.value != nullptr) {
        assign(statement);
      } else if (statement.kind == Statement::Expression) {
        const std::string name = operator_of(*statement.value);
        if (name != "func_attr" && name != "output" && statement.value->kind != Node::String)
          evaluate(*statement.value, "unused");
      } else if (statement.kind != Statement::Pass) {
        refuse(statement.location, "it is not a straight line of bindings");
      }
    }
    return std::nullopt;
  }

  void assign(const Statement& statement) {
    const Node& value = *statement.value;
    // `n = T.int64()` only announces a size, which gets its value from the first shape that names it.
    const auto announces = [&](const Node* node) {
      return node->kind == Node::Call && node->children.size() == 1 && !dialect_name(context_, (*node)[0]).empty();
    };
    const Nodes values = entries(statement.value);
    if (value.is_name(context_.unit->source.module_name) || (!values.empty() && std::ranges::all_of(values, announces)))
      return;
    Object object = evaluate(value, std::string(checked_name(statement.target->text, statement.location)));
    if (statement.annotation != nullptr) match(*statement.annotation, object);
    bind(*statement.target, std::move(object));
  }

  // Expressions.

  template <class T>
  T expect(const Node& node, std::string_view what, const std::string& name = "value") {
    Object object = evaluate(node, name);
    if (auto* wanted = std::get_if<T>(&object)) return std::move(*wanted);
    throw ProgramError(node.location, fmt::format("expected {} here", what));
  }

  Tensor add(Data data, std::optional<Exprs> shape) {
    checked_name(data.name, data.location);
    flow_.data.push_back(std::move(data));
    return {flow_.data.size() - 1, std::move(shape)};
  }

  /// `name` is for the tensors that the expression makes.
  Object evaluate(const Node& node, const std::string& name) {
    if (node.kind == Node::List) return evaluate_tuple(node.children, name, node.location);
    if (node.kind == Node::Index) return evaluate_index(node, name);
    if (node.kind == Node::Name) {
      if (const auto found = objects_.find(node.text); found != objects_.end()) return found->second;
    }
    if (node.kind == Node::Call) {
      if (const std::string op = operator_of(node); !op.empty()) return evaluate_operator(op, node, name);
      if (dialect_name(context_, node[0]).empty()) return call_function(node, name);
    }
    return evaluate_scalar(node);
  }

  Tuple evaluate_tuple(Nodes nodes, const std::string& name, Location location) {
    Objects fields;
    for (const Node* node : nodes) fields.push_back(evaluate(*node, fmt::format("{}_{}", name, fields.size())));
    return make_tuple(std::move(fields), location);
  }

  Object evaluate_index(const Node& node, const std::string& name) {
    if (node.children.size() != 2) throw ProgramError(node.location, "expected one index");
    const int64_t index = evaluate_constant(context_, node[1]);
    if (node[0].kind == Node::Index && node[0][0].is_name("metadata")) {
      if (!contains(node[0].source, "Const") || index < 0)
        refuse(node.location, "this value in `metadata` is not a constant tensor");
      const auto [entry, is_new] = metadata_.try_emplace(index, flow_.data.size());
      if (is_new) {
        count_parameters(1, node.location);
        add({.origin = Data::Metadata,
             .name = fmt::format("constant_{}", index),
             .location = node.location,
             .number = static_cast<size_t>(index)},
            {});
      }
      return Tensor{entry->second};
    }
    const Tuple tuple = expect<Tuple>(node[0], "a tuple", name);
    if (index < 0 || index >= std::ssize(*tuple.fields)) throw wrong_field(tuple, node[1].location);
    return (*tuple.fields)[index];
  }

  Object evaluate_operator(const std::string& op, const Node& call, const std::string& name) {
    const auto operand = [&]() -> const Node& { return argument(call, 0, {"value", "x", "data"}); };
    if (op == "call_tir" || op == "call_tir_inplace") return call_tir(call, name, op == "call_tir_inplace");
    if (op == "tuple") return evaluate_tuple(call.children.subspan(1), name, call.location);
    if (op == "prim_value") return evaluate_scalar(operand());
    if (op == "const") return literal(call);
    if (op == "shape" && extents_in(&call)) return evaluate_shape(*extents_in(&call));
    if (op == "shape_of") return shape_of(expect<Tensor>(operand(), "a tensor", name), call.location);
    // A tensor is copied to another scope where a callee wants it there.
    if (op == "to_vdevice" || op == "hint_on_device") return evaluate(operand(), name);
    if (op == "match_cast") {
      Object object = evaluate(operand(), name);
      match(argument(call, 1, {"ty", "struct_info"}), object);
      return object;
    }
    if (op == "reshape" || op == "flatten" || op == "squeeze" || op == "expand_dims")
      return reshape(expect<Tensor>(operand(), "a tensor", name), op, call);
    // TVM puts these around a scan.
    if (op == "call_pure_packed" && contains(argument(call, 0, {"func"}).source, "vm.builtin.reshape"))
      return reshape(expect<Tensor>(argument(call, 1, {"data"}), "a tensor", name), op, call);
    const std::string_view pass = lowering_pass(op);
    refuse(call[0].location, fmt::format("`R.{}` is not a call of a TIR function{}", op,
                                         pass.empty() ? "" : fmt::format(", which `{}` would make of it", pass)));
  }

  const Exprs& shape_of(const Tensor& tensor, Location location) const {
    if (!tensor.shape) refuse(location, "the text does not state the shape of this constant");
    return *tensor.shape;
  }

  Tensor literal(const Node& call) {
    const Node& node = argument(call, 0, {"value"});
    if (node.kind == Node::List) refuse(node.location, "this constant is neither a scalar nor in `metadata`");
    // The printer writes infinities and NaN as bare names, or as `float("inf")`.
    const bool is_spelt = contains(node.source, "inf") || contains(node.source, "nan");
    const Node& word = node.kind == Node::Call && node.children.size() == 2 ? node[1] : node;
    const Value value =
        is_spelt ? Value(quoted_float(word.kind == Node::String ? string_value(word.text) : std::string(word.source),
                                      node.location))
                 : frontend::evaluate(context_, node);
    const Node* dtype = find_argument(call, 1, {"dtype"});
    const Type type = dtype != nullptr ? element_type(*dtype) : to_expr(value, node.location)->type;
    return add({Data::Literal, "literal", type, call.location, nullptr, cast_to(type, value, node.location)}, Exprs());
  }

  Tensor reshape(Tensor tensor, const std::string& op, const Node& call) {
    std::optional<Exprs> shape;
    const Node* stated = context_.statement->value == &call ? context_.statement->annotation : nullptr;
    if (stated != nullptr && operator_of(*stated) == "Tensor") shape = find_shape(*stated);
    if (!shape && op == "flatten") shape = flattened(shape_of(tensor, call.location));
    if (!shape && (op == "reshape" || op == "call_pure_packed")) {
      const Node& wanted = argument(call, op == "reshape" ? 1 : 2, {"shape"});
      const auto extents = extents_in(&wanted);
      shape = extents ? evaluate_shape(*extents) : expect<Exprs>(wanted, "a shape");
    }
    const auto is_open = [](const Expr& extent) { return constant_value(extent).value_or(0) < 0; };
    if (!shape || std::ranges::any_of(*shape, is_open))
      refuse(call.location, fmt::format("the text does not state the shape that `R.{}` gives", op));
    if (tensor.shape) {
      const std::string text = fmt::format("{} cannot be reshaped to {}", describe(*tensor.shape), describe(*shape));
      require_same(flattened(*tensor.shape), flattened(*shape), text, call.location);
    }
    return {tensor.data, std::move(shape)};
  }

  // Calls.

  Unit& find_callee(const Node& node) {
    check_count(++calls_, "calls", node.location);
    budget_.spend(Budget::Calls, 1, node.location);
    Unit* callee = node.kind == Node::Attribute ? context_.script.find(*context_.unit, node.text) : nullptr;
    if (callee == nullptr) refuse(node.location, fmt::format("`{}` is not a function of this module", node.source));
    if (!callee->def || callee->source.is_cut_short) throw AlreadyReported{};
    budget_.spend(Budget::Bytes, callee->source.text.size(), node.location);
    return *callee;
  }

  static void add_arguments(const Object& object, Location location, std::vector<Argument>& out) {
    if (const auto* tuple = std::get_if<Tuple>(&object)) {
      for (const Object& field : *tuple->fields) add_arguments(field, location, out);
    } else if (const auto* shape = std::get_if<Exprs>(&object)) {
      for (const Expr& extent : *shape) out.push_back({extent, location});
    } else if (const auto* scalar = std::get_if<Expr>(&object)) {
      out.push_back({*scalar, location});
    } else {
      out.push_back({std::get<Tensor>(object), location});
    }
    check_count(out.size(), "arguments or results", location);
  }

  Tensor new_result(const Node& type, const std::string& name) {
    const auto shape = operator_of(type) == "Tensor" ? find_shape(type) : std::nullopt;
    if (!shape) refuse(type.location, "this result is not a tensor with a stated shape");
    return add({Data::Computed, name, element_type(argument(type, 1, {"dtype"})), context_.location}, shape);
  }

  Object call_tir(const Node& call, const std::string& name, bool is_in_place) {
    const Node& function = argument(call, 0, {"gvar", "func"});
    Unit& callee = find_callee(function);
    if (callee.source.is_relax) throw ProgramError(function.location, "`R.call_tir` needs a TIR function");
    Layer layer{ir::layer_name(prefix_ + name, callee.source.name), &callee, {}, {}, call.location};
    const Node* inputs = &argument(call, 1, {"args"});
    for (const Node* input : entries(inputs)) add_arguments(evaluate(*input, name), input->location, layer.arguments);

    const Node* stated = &argument(call, is_in_place ? 3 : 2, {"out_ty", "out_sinfo"});
    const Node* reused = is_in_place ? &argument(call, 2, {"inplace_indices"}) : nullptr;
    const Nodes types = entries(stated);
    const auto given = std::ssize(layer.arguments);
    Objects results;
    for (size_t i = 0; i < types.size(); ++i) {
      const bool may_reuse = is_in_place && i < entries(reused).size();
      const int64_t position = may_reuse ? evaluate_constant(context_, *entries(reused)[i]) : -1;
      if (position < 0) {
        const std::string own = types.size() == 1 ? name : fmt::format("{}_{}", name, i);
        layer.arguments.push_back({new_result(*types[i], prefix_ + own), types[i]->location});
      } else if (position >= given || !std::holds_alternative<Tensor>(layer.arguments[position].value)) {
        throw ProgramError(reused->location, fmt::format("argument {} is not a tensor", position));
      }
      layer.results.push_back(position < 0 ? layer.arguments.size() - 1 : position);
      results.emplace_back(std::get<Tensor>(layer.arguments[layer.results.back()].value));
    }
    if (const Node* sizes = find_argument(call, is_in_place ? 4 : 3, {"tir_vars"}))
      add_arguments(evaluate(*sizes, name), sizes->location, layer.arguments);
    if (const size_t count = callee.def->value->children.size(); count != layer.arguments.size()) {
      throw ProgramError(call.location, fmt::format("`{}` has {} parameters, but the arguments and results are {}",
                                                    callee.name, count, layer.arguments.size()));
    }
    flow_.layers.push_back(std::move(layer));
    return results.size() == 1 ? results[0] : make_tuple(std::move(results), call.location);
  }

  /// A call of another Relax function, such as `FuseOps` makes.
  Object call_function(const Node& call, const std::string& name) {
    const Unit& callee = find_callee(call[0]);
    if (!callee.source.is_relax)
      refuse(call.location, "it calls a TIR function without `R.call_tir`, as it does after `CallTIRRewrite`");
    const Tuple given = evaluate_tuple(call.children.subspan(1), name, call.location);
    if (given.fields->size() != callee.def->value->children.size()) {
      throw ProgramError(call.location, fmt::format("`{}` takes {} arguments, but is given {}", callee.name,
                                                    callee.def->value->children.size(), given.fields->size()));
    }
    const Override depth(depth_, depth_ + 1);
    if (depth_ > kMaxCallDepth)
      refuse(call.location, fmt::format("it is recursive, or its calls nest deeper than {}", kMaxCallDepth));
    const Override names(context_.names, Names());
    const Override objects(objects_, {});
    const Override prefix(prefix_, std::string(checked_name(prefix_ + name, call.location)) + "_");
    const Override statement(context_.statement, context_.statement);
    for_each_parameter(*callee.def, [&](size_t position, const Node& parameter, const Node& type) {
      Object object = (*given.fields)[position];
      match(type, object);
      bind(parameter, std::move(object));
    });
    return run(*callee.def);
  }

  /// Evaluates the sizes, and holds their names.
  Context context_;
  Budget& budget_;
  Dataflow flow_;
  std::unordered_map<std::string_view, Object> objects_;
  /// The position in `flow_.data` of each constant in the metadata.
  std::map<int64_t, size_t> metadata_;
  /// Names the calls of Relax functions that are being read.
  std::string prefix_;
  size_t depth_ = 0;
  size_t calls_ = 0;
  size_t parameters_ = 0;
};

}  // namespace

std::optional<Dataflow> read_dataflow(const Script& script, const Unit& unit, Budget& budget,
                                      ir::Diagnostics& diagnostics) {
  if (!unit.def || unit.source.is_cut_short) return std::nullopt;
  return Reader(script, unit, budget, diagnostics).read();
}

}  // namespace tir2cl::frontend::relax
