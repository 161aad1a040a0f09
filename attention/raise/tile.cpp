// Takes the values that a group stores apart. An output must hold a quotient of two weighted sums with the same scores,
// and each score a sum of products of a query's element, which is the same in every trip, and a key's. Stores with one
// denominator make a row. Rows, columns and depths are put in the order of their addresses. Any order would be right,
// but that one gives simple formulas.

#include "attention/raise/tile.h"

#include <fmt/core.h>

#include <cmath>
#include <map>
#include <numeric>
#include <set>

#include "attention/raise/softmax.h"
#include "ir/fold.h"

namespace tir2cl::attention {
namespace {

using ir::Op;

constexpr Term kUnknown = TermPool::kUnknown;
constexpr size_t kMaxVisits = 2000;

void require(bool holds, std::string_view reason) {
  if (!holds) throw Refusal{std::string(reason)};
}

/// Replaces the outermost parts for which `replacement` gives a term. It looks only into parts that have the trait.
class Replacer {
 public:
  Replacer(TermPool& pool, TermPool::Trait trait, std::function<std::optional<Term>(Term)> replacement)
      : pool_(pool), trait_(trait), replacement_(std::move(replacement)) {}

  Term operator()(Term term) {
    if (!pool_.has(term, trait_) || pool_[term].kind != TermPool::Plain) return term;
    require(++visits_ <= kMaxVisits, "its sums are not those of attention");
    if (const auto replaced = replacement_(term)) return *replaced;
    Terms operands = pool_.operands(term);
    for (Term& operand : operands) operand = (*this)(operand);
    return pool_.with_operands(term, operands);
  }

 private:
  TermPool& pool_;
  TermPool::Trait trait_;
  std::function<std::optional<Term>(Term)> replacement_;
  size_t visits_ = 0;
};

class TileReader {
 public:
  TileReader(TermPool& pool, Term product, Term result) : pool_(pool), product_(product), result_(result) {}

  Tile read(const std::vector<Write>& writes) {
    std::map<std::pair<ir::Memory, Terms>, std::pair<Term, Term>> seen;
    for (const Write& write : writes) {
      const std::pair content(write.value, write.condition);
      const auto [earlier, is_new] = seen.try_emplace({write.tensor, write.indices}, content);
      require(earlier->second == content, fmt::format("it stores twice to one element of `{}`", write.tensor->name));
      if (is_new) add(write);
    }
    std::vector<Row*> rows;
    for (auto& [total, row] : rows_) {
      require(!row.outputs.empty() && row.log_sums.size() <= 1, "a row has no outputs, or two logarithms");
      std::ranges::stable_sort(row.outputs, {}, &Element::address);
      rows.push_back(&row);
    }
    require(!rows.empty(), "it stores nothing");
    std::ranges::stable_sort(rows, {}, [](const Row* row) { return row->outputs[0].address; });
    for (const Row* row : rows) read_row(*row);
    return std::move(tile_);
  }

 private:
  using Address = std::vector<int64_t>;

  struct Element {
    Write write;
    Address address;
    Terms values;
  };

  struct Row {
    WeightedSum total;
    std::vector<Element> outputs;
    std::vector<Write> log_sums;
  };

  struct Product {
    Terms queries, keys, scale;
  };

  /// An integer's value if all that is unknown were zero.
  int64_t sample(Term term, size_t depth = 0) const {
    const TermPool::Node node = pool_[term];
    if (const auto value = pool_.as_int(term)) return *value;
    if (depth > 20) return 0;
    const auto of = [&](size_t position) { return sample(pool_.operand(term, position), depth + 1); };
    if (node.kind == TermPool::Sum) {
      auto sum = static_cast<uint64_t>(node.value);
      for (size_t i = 0; i < node.count; i += 2) sum += static_cast<uint64_t>(of(i)) * static_cast<uint64_t>(of(i + 1));
      return static_cast<int64_t>(sum);
    }
    if (pool_.is(term, Op::Cast)) return of(0);
    const bool is_binary = node.kind == TermPool::Plain && node.op != Op::Load && node.count == 2;
    return is_binary && node.type.is_integer() ? ir::fold(node.op, node.type, of(0), of(1)).value_or(0) : 0;
  }

  Address sample(const Terms& indices) const {
    Address address;
    for (const Term index : indices) address.push_back(sample(index));
    return address;
  }

  /// Where an operand's first element of a float tensor lies.
  Address address_of(Term term) const {
    while (!pool_.is(term, Op::Load)) {
      const Terms operands = pool_.operands(term);
      term = *std::ranges::find_if(operands, [&](Term each) { return pool_.has(each, TermPool::HasFloatLoad); });
    }
    return sample(pool_.operands(term));
  }

  Row* row_of(Term total) {
    if (const auto found = rows_.find(total); found != rows_.end()) return &found->second;
    const auto sum = as_weighted_sum(pool_, total);
    return sum && !sum->scores.empty() ? &rows_.emplace(total, Row{*sum}).first->second : nullptr;
  }

  /// The row whose total has this logarithm, as `peak + log2(total)`.
  Row* row_of_logarithm(Term term) {
    for (size_t side = 0; side < 2 && pool_.is(term, Op::Add); ++side) {
      const Term logarithm = pool_.operand(term, side);
      Row* row = pool_.calls(logarithm, "log2") ? row_of(pool_.operand(logarithm, 0)) : nullptr;
      if (row != nullptr && row->total.peak == pool_.operand(term, 1 - side)) return row;
    }
    return nullptr;
  }

  void add(Write write) {
    Term found = kUnknown;
    Row* row = nullptr;
    write.value = Replacer(pool_, TermPool::HasLoop, [&](Term term) -> std::optional<Term> {
      Row* own = pool_.is(term, Op::Div) ? row_of(pool_.operand(term, 1)) : row_of_logarithm(term);
      if (own == nullptr || (row != nullptr && term != found)) return std::nullopt;
      row = own;
      found = term;
      return result_;
    })(write.value);
    const auto refuse = [&] {
      return Refusal{fmt::format("what it stores to `{}` is not the result of an online softmax", write.tensor->name)};
    };
    if (row == nullptr || pool_.has(write.value, TermPool::HasLoop)) throw refuse();
    if (!pool_.is(found, Op::Div)) return row->log_sums.push_back(std::move(write));
    const auto sum = as_weighted_sum(pool_, pool_.operand(found, 0));
    const auto is_zero = [&](Term term) { return pool_.as_float(term) == 0.0; };
    if (!sum || sum->peak != row->total.peak || sum->scores != row->total.scores ||
        sum->first_scores != row->total.first_scores || !std::ranges::all_of(sum->first_values, is_zero))
      throw refuse();
    const Address address = sample(write.indices);
    require(addresses_.insert(address).second, "two of its outputs may be one element");
    row->outputs.push_back({std::move(write), address, sum->values});
  }

  /// Sets a property from the first row, and requires the others to agree.
  template <class T>
  void agree(T& property, const T& value, std::string_view reason) const {
    if (tile_.rows == 0) property = value;
    require(property == value, reason);
  }

  void read_start(const WeightedSum& total) {
    const double peak = pool_.as_float(total.first_scores[0]).value_or(NAN);
    double sum = 0;
    for (size_t i = 0; i < total.first_scores.size(); ++i)
      sum += total.first_scores[i] == total.first_scores[0] ? pool_.as_float(total.first_values[i]).value_or(NAN) : NAN;
    constexpr std::string_view kReason = "its running maxima and sums do not start from one pair of finite constants";
    require(std::isfinite(peak) && std::isfinite(sum), kReason);
    agree(tile_.initial_peak, peak, kReason);
    agree(tile_.initial_total, sum, kReason);
    require(std::ranges::all_of(total.values, [&](Term value) { return pool_.as_float(value) == 1.0; }),
            "its denominator is not the plain sum of the weights");
    require(is_stable(pool_, total), "its running maximum is not that of the scores that it weighs");
  }

  void read_row(const Row& row) {
    read_start(row.total);
    constexpr std::string_view kUnlike = "its rows differ in their keys, values or outputs";
    agree(tile_.keys, row.total.scores.size(), kUnlike);
    agree(tile_.columns, row.outputs.size(), kUnlike);
    Terms values;
    for (size_t key = 0; key < tile_.keys; ++key) {
      for (const Element& element : row.outputs) values.push_back(element.values[key]);
    }
    agree(tile_.values, values, kUnlike);
    Terms queries;
    Terms keys;
    for (const Term score : row.total.scores) {
      const Product product = read_score(score);
      if (queries.empty()) queries = product.queries;
      require(queries == product.queries, "its queries differ from key to key");
      keys.insert(keys.end(), product.keys.begin(), product.keys.end());
    }
    agree(tile_.key_elements, keys, kUnlike);
    tile_.queries.insert(tile_.queries.end(), queries.begin(), queries.end());
    for (const Element& element : row.outputs) tile_.outputs.push_back(element.write);
    tile_.log_sums.insert(tile_.log_sums.end(), row.log_sums.begin(), row.log_sums.end());
    ++tile_.rows;
  }

  /// The factors of a sum of products, if each has one query element, one key element, and the same scale.
  std::optional<Product> as_product(Term term) const {
    if (!pool_.is(term, Op::Add) || pool_[term].type != ir::kFloat32) return std::nullopt;
    Terms addends;
    pool_.flatten(term, Op::Add, addends);
    std::erase(addends, pool_.number(ir::kFloat32, 0));
    Product product;
    Terms factors;
    Terms scale;
    for (const Term addend : addends) {
      factors.clear();
      scale.clear();
      pool_.flatten(addend, Op::Mul, factors);
      const size_t before = product.keys.size();
      for (const Term factor : factors) {
        Terms& operands = pool_.has(factor, TermPool::HasTrip) ? product.keys : product.queries;
        Terms& destination = pool_.has(factor, TermPool::HasFloatLoad) ? operands : scale;
        destination.push_back(factor);
      }
      if (before == 0) product.scale = scale;
      if (product.keys.size() != before + 1 || product.queries.size() != before + 1 || product.scale != scale)
        return std::nullopt;
    }
    return addends.size() > 1 ? std::optional(product) : std::nullopt;
  }

  Product read_score(Term score) {
    const bool is_masked = pool_.is(score, Op::IfThenElse) && pool_.is(pool_.operand(score, 2), Op::Const);
    const double hidden = is_masked ? *pool_.as_float(pool_.operand(score, 2)) : -HUGE_VAL;
    if (tile_.scores.empty()) tile_.hidden = hidden;
    require(tile_.hidden == hidden && tile_.hidden <= tile_.initial_peak,
            "its hidden scores are not one constant, at most the initial maximum");
    tile_.visible.push_back(is_masked ? pool_.operand(score, 0) : pool_.integer(ir::kBool, 1));
    Term found = kUnknown;
    std::optional<Product> product;
    tile_.scores.push_back(Replacer(pool_, TermPool::HasFloatLoad, [&](Term term) -> std::optional<Term> {
      if (!product && (product = as_product(term))) found = term;
      if (term != found) return std::nullopt;
      Term scaled = product_;
      for (const Term factor : product->scale) scaled = pool_.binary(Op::Mul, scaled, factor);
      return scaled;
    })(is_masked ? pool_.operand(score, 1) : score));
    if (!product) throw Refusal{"a score is no sum of products of a query and a key"};
    if (order_.empty()) {
      order_.resize(tile_.depths = product->keys.size());
      std::iota(order_.begin(), order_.end(), 0);
      std::ranges::stable_sort(order_, {}, [&](size_t depth) { return address_of(product->keys[depth]); });
    }
    require(product->keys.size() == tile_.depths, "its scores are sums of different lengths");
    Product ordered;
    for (const size_t depth : order_) {
      ordered.queries.push_back(product->queries[depth]);
      ordered.keys.push_back(product->keys[depth]);
    }
    return ordered;
  }

  TermPool& pool_;
  Term product_, result_;
  /// By their totals.
  std::map<Term, Row> rows_;
  std::set<Address> addresses_;
  /// The position in a sum of each depth.
  std::vector<size_t> order_;
  Tile tile_;
};

}  // namespace

Tile read_tile(TermPool& pool, const std::vector<Write>& writes, Term product, Term result) {
  return TileReader(pool, product, result).read(writes);
}

}  // namespace tir2cl::attention
