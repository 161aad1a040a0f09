#include "frontend/script/unit.h"

#include <algorithm>

#include "frontend/syntax/layout.h"

namespace tir2cl::frontend {
namespace {

/// Whether `predicate` holds for the node or one below it.
template <class F>
bool any_node(const Node* node, const F& predicate) {
  if (node == nullptr) return false;
  return predicate(*node) ||
         std::ranges::any_of(node->children, [&](const Node* child) { return any_node(child, predicate); });
}

template <class F>
bool any_statement(std::span<const Statement> body, const F& predicate) {
  return std::ranges::any_of(body, [&](const Statement& statement) {
    return predicate(statement) || any_statement(statement.body, predicate) ||
           any_statement(statement.otherwise, predicate);
  });
}

template <class F>
bool any_node(std::span<const Statement> body, const F& predicate) {
  return any_statement(body, [&](const Statement& statement) {
    return any_node(statement.value, predicate) || any_node(statement.target, predicate);
  });
}

bool is_true(const Node& value) { return !contains(value.source, "False") && value.source != "0"; }

void read_attribute(Unit& unit, std::string_view key, const Node& value) {
  if (key.starts_with("tirx.")) unit.is_tirx = true;
  if (key.starts_with("tir.") || key == "from_legacy_te_schedule") unit.is_tir = true;
  if (key == "global_symbol" && value.kind == Node::String) unit.name = string_value(value.text);
  if (key == "tir2cl.image_arrays") unit.uses_image_arrays = is_true(value);
  if (key == "tir2cl.constants") {
    for (const Node* position : value.children) {
      if (position != nullptr) unit.constants.emplace(position->text);
    }
  }
  if (key.ends_with(".is_global_func")) unit.is_kernel |= is_true(value);
  if (key == "calling_conv") {
    unit.is_packed = any_node(&value, [](const Node& node) { return node.kind == Node::Integer && node.text == "1"; });
    unit.is_kernel |= any_node(&value, [](const Node& node) { return node.kind == Node::Integer && node.text == "2"; });
  }
  if (key.ends_with(".kernel_launch_params") || key.ends_with(".device_thread_axis")) {
    unit.is_kernel = true;
    any_node(&value, [&](const Node& node) {
      if (node.kind == Node::String && contains(node.text, "Idx.")) unit.launch_tags.push_back(string_value(node.text));
      return false;
    });
  }
}

void read_attributes(Unit& unit, const Node& call) {
  if (call.children.size() != 2) return;
  for (const Node* entry : call[1].children) {
    if (entry == nullptr || entry->kind != Node::Slice) continue;
    const Node* key = entry->children[0];
    const Node* value = entry->children[1];
    if (key != nullptr && value != nullptr && key->kind == Node::String) {
      read_attribute(unit, string_value(key->text), *value);
    }
  }
}

void note_call(Unit& unit, const Node& call) {
  const bool has_argument = call.children.size() > 1;
  if (call.calls("func_attr")) {
    read_attributes(unit, call);
  } else if (call.calls("evaluate") && has_argument) {
    note_call(unit, call[1]);
  } else if ((call.calls("call_packed") || call.calls("tvm_call_packed") || call.calls("call_ffi_kernel")) &&
             has_argument) {
    if (call[1].kind == Node::String) unit.callees.push_back(string_value(call[1].text));
  } else if (call.kind == Node::Call && !(call[0].kind == Node::Attribute && call[0][0].is_name(unit.source.prefix))) {
    unit.callees.emplace_back(call[0].text);
  }
}

/// Finds the definitions that later statements assign to.
class VariableFinder {
 public:
  explicit VariableFinder(Unit& unit)
      : unit_(unit),
        takes_addresses_(contains(unit.source.text, ".buffer") || contains(unit.source.text, "address_of")) {}

  void block(const std::vector<Statement>& body) {
    const size_t mark = log_.size();
    for (const Statement& statement : body) {
      if (takes_addresses_) note_addresses(statement);
      if (statement.is_compound()) {
        block(statement.body);
        block(statement.otherwise);
      } else if (statement.target != nullptr && statement.target->kind == Node::Name) {
        assign(statement, body);
      }
    }
    for (; log_.size() > mark; log_.pop_back()) definitions_[log_.back()].pop_back();
  }

 private:
  struct Definition {
    const Statement* statement;
    const std::vector<Statement>* block;
  };

  void assign(const Statement& statement, const std::vector<Statement>& body) {
    std::vector<Definition>& earlier = definitions_[statement.target->text];
    // Within one block, a name without a type is simply bound anew.
    if (statement.annotation == nullptr && !earlier.empty() &&
        (earlier.back().block != &body || earlier.back().statement->annotation != nullptr)) {
      unit_.variables.insert(earlier.back().statement);
      return;
    }
    earlier.push_back({&statement, &body});
    log_.push_back(statement.target->text);
  }

  void note_addresses(const Statement& statement) {
    const auto note = [&](const Node& node) {
      const bool takes_address = (node.kind == Node::Attribute && node.text == "buffer") ||
                                 (node.calls("address_of") && node.children.size() == 2);
      if (takes_address && node.children.back()->kind == Node::Name) {
        const std::vector<Definition>& earlier = definitions_[node.children.back()->text];
        if (!earlier.empty()) unit_.variables.insert(earlier.back().statement);
      }
      return false;
    };
    any_node(statement.target, note);
    any_node(statement.value, note);
  }

  Unit& unit_;
  bool takes_addresses_;
  std::unordered_map<std::string_view, std::vector<Definition>> definitions_;
  std::vector<std::string_view> log_;
};

}  // namespace

void read_unit(Unit& unit) {
  const std::string_view text = unit.source.text;
  unit.name = unit.source.name;
  unit.def = parse_function(text, unit.source.first_line, unit.arena, unit.diagnostics);
  if (!unit.def) return;
  const auto mentions = [&](std::initializer_list<std::string_view> words) {
    return std::ranges::any_of(words, [&](std::string_view word) { return contains(text, word); });
  };
  const std::vector<Statement>& body = unit.def->body;
  if (unit.source.is_relax) {
    unit.is_tirx = unit.source.import == FunctionText::Tirx || mentions({"out_ty="});
    any_node(body, [&](const Node& node) {
      if (node.kind == Node::Attribute && (node[0].is_name("cls") || node[0].is_name(unit.source.module_name)))
        unit.callees.emplace_back(node.text);
      return false;
    });
    return;
  }
  unit.is_tirx = unit.source.import == FunctionText::Tirx || mentions({"s_tir=", ".sblock", ".let["});
  unit.is_tir = unit.source.import == FunctionText::Tir || mentions({".block(", ".allocate(", ".Buffer[", ".Ptr["});
  unit.is_legacy = mentions({"# body\n", ".Buffer[", ".Ptr[", ".buffer_decl(", ".var("});
  unit.has_threads = mentions({"Idx.", "vthread", "launch_thread", "thread_binding", "device_scope"});
  unit.is_unscheduled = !unit.has_threads && mentions({".block(", ".sblock("});
  any_statement(body, [&](const Statement& statement) {
    if (statement.kind == Statement::Expression) note_call(unit, *statement.value);
    return false;
  });
  const std::string_view module = unit.source.module_name;
  if (mentions({"Module.", std::string(module) + "."})) {
    any_node(body, [&](const Node& node) {
      if (node.kind == Node::Attribute && (node[0].is_name("Module") || node[0].is_name(module)))
        unit.callees.emplace_back(node.text);
      return false;
    });
  }
  if (!unit.uses_image_arrays && mentions({"texture2d_"})) {
    any_node(body, [&](const Node& node) {
      if (!node.calls("texture2d_load") && !node.calls("texture2d_store")) return false;
      // The callee and four operands, or six. The sixth may be a keyword.
      unit.uses_image_arrays =
          std::ranges::count_if(node.children, [](const Node* child) { return child->kind != Node::Keyword; }) > 5;
      return true;
    });
  }
  VariableFinder(unit).block(body);
}

bool is_unscheduled_nest(const Unit& unit, const Statement& statement) {
  const std::span nest(&statement, 1);
  const auto rules_out = [](const Node& node) {
    return node.calls("launch_thread") || node.calls("thread_binding") || node.calls("ret") ||
           (node.kind == Node::String &&
            (contains(node.text, "thread_extent") || contains(node.text, "virtual_thread") ||
             contains(node.text, "device_scope")));
  };
  return unit.callees.empty() && !any_node(nest, rules_out) &&
         !any_statement(nest, [](const Statement& each) { return each.kind == Statement::Return; }) &&
         any_node(nest, [](const Node& node) { return node.calls("block") || node.calls("sblock"); });
}

bool is_lowered(const std::vector<Statement>& body) {
  return any_node(body, [](const Node& node) {
    return node.calls("tvm_storage_sync") || node.calls("tvm_thread_allreduce") || node.calls("launch_thread");
  });
}

}  // namespace tir2cl::frontend
