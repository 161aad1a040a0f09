#include <algorithm>
#include <numeric>
#include <random>
#include <set>

#include "codegen/launch.h"
#include "codegen/store_sites.h"
#include "codegen/tune/contraction.h"
#include "codegen/tune/sample.h"
#include "ir/build.h"
#include "ir/walk.h"

namespace tir2cl::codegen {
namespace {

using namespace ir;
using Affine = Contraction::Affine;
using Numbers = std::vector<int64_t>;
using Leaves = std::vector<Sample::Leaf>;

constexpr int kRandomSamples = 6;
constexpr const char* kNotAffine = "its indices are not affine";

Numbers digits_of(int64_t position, const Numbers& extents) {
  Numbers digits;
  for (const int64_t extent : extents) digits.push_back(std::exchange(position, position / extent) % extent);
  return digits;
}

int64_t value_at(const Affine& affine, const Numbers& digits) {
  return std::inner_product(digits.begin(), digits.end(), affine.factors.begin(), affine.base);
}

int64_t position_of(const Sample::Leaf& leaf) {
  return leaf.memory ? position_in(*leaf.memory, leaf.place) : leaf.place[0];
}

/// Follows outputs of a kernel, each through the work-item or the group that stores it.
class Sampler {
 public:
  Sampler(const Kernel& kernel, const std::function<void()>& poll) : kernel_(kernel), poll_(poll) {
    const Footprint used = footprint(kernel.body);
    for (const Memory& memory : used.all) {
      const Image& image = memory->image;
      const bool is_fixed = as_int(element_count(memory)) &&
                            (memory->scope != Scope::Texture || as_int(image.width * image.height * image.layers));
      if (!is_fixed) throw NotRecoverable{"it takes a scalar argument or a symbolic size"};
      if (!used.written.contains(memory) || memory->scope == Scope::Local || memory->scope == Scope::Shared) continue;
      if (std::exchange(output, memory)) throw NotRecoverable{"it has several outputs"};
    }
    const auto sites = output ? find_store_sites(kernel, output) : std::nullopt;
    if (!sites) throw NotRecoverable{"its stores are irregular"};
    for (const auto& axis : kernel.axes) extents_.push_back(axis.extent->int_value);
    find_owners(*sites);
  }

  const Sample& at(int64_t position) {
    if (const auto found = samples.find(position); found != samples.end()) return found->second;
    poll_();
    const std::vector<Numbers> items = items_with(owners_[position]);
    if (items != traced_) trace_.emplace(kernel_, traced_ = items, poll_);
    const Formula* formula = trace_->result(output, position);
    if (formula == nullptr) throw NotRecoverable{"its stores are irregular"};
    Sample sample(*formula);
    if (!samples.empty() && !samples.begin()->second.is_like(sample))
      throw NotRecoverable{"its outputs have different formulas"};
    sort_terms(sample);
    return samples.emplace(position, std::move(sample)).first->second;
  }

  Memory output;
  std::map<int64_t, Sample> samples;

 private:
  void find_owners(const std::vector<StoreSite>& sites) {
    constexpr int64_t kMaxOutputs = 1 << 26;
    const int64_t size = element_count(output)->int_value;
    if (size == 0 || size > kMaxOutputs) throw NotRecoverable{"its output is too large"};
    const int64_t items = std::reduce(extents_.begin(), extents_.end(), int64_t{1}, std::multiplies());
    owners_.assign(size, -1);
    for (const StoreSite& site : sites) {
      poll_();
      const auto units = tabulate(site.unit, site.counters, point_count(site.counters));
      if (!units) throw NotRecoverable{"its stores are irregular"};
      const int lanes = site.store->value->type.lanes;
      for (int64_t point = 0; point < std::ssize(*units); ++point) {
        const int64_t first = (*units)[point] * lanes;
        if (first >= 0)
          std::fill_n(&owners_[first], std::min<int64_t>(lanes, size - first), static_cast<int32_t>(point % items));
      }
    }
    if (std::ranges::count(owners_, -1) > 0) throw NotRecoverable{"it writes only part of its output"};
  }

  /// The work-item, and the rest of its group if they work together.
  std::vector<Numbers> items_with(int64_t owner) const {
    std::vector<Numbers> items{digits_of(owner, extents_)};
    for (size_t axis = 0; axis < extents_.size() && !can_regroup(kernel_); ++axis) {
      if (!kernel_.axes[axis].tag.is_item) continue;
      std::vector<Numbers> more;
      for (Numbers item : items) {
        for (item[axis] = 0; item[axis] < extents_[axis]; ++item[axis]) more.push_back(item);
      }
      items = std::move(more);
    }
    return items;
  }

  /// Orders the terms as they lie in the operand that tells them apart best, whatever order the schedule gave them.
  void sort_terms(Sample& sample) {
    if (keys_.empty()) {
      std::vector<size_t> distinct;
      for (size_t slot = 0; slot < sample.term_slots.size(); ++slot) {
        std::set<int64_t> positions;
        for (const Leaves& leaves : sample.terms) positions.insert(position_of(leaves[slot]));
        distinct.push_back(positions.size());
        keys_.insert(keys_.begin(), slot);
      }
      std::ranges::stable_sort(keys_, std::greater(), [&](size_t slot) { return distinct[slot]; });
    }
    std::ranges::stable_sort(sample.terms, [&](const Leaves& a, const Leaves& b) {
      return std::ranges::lexicographical_compare(
          keys_, keys_, {}, [&](size_t slot) { return position_of(a[slot]); },
          [&](size_t slot) { return position_of(b[slot]); });
    });
  }

  const Kernel& kernel_;
  const std::function<void()>& poll_;
  Numbers extents_;
  std::vector<int32_t> owners_;
  std::vector<Numbers> traced_;
  std::optional<Trace> trace_;
  std::vector<size_t> keys_;
};

Numbers places_of(const Leaves& leaves, Numbers places = {}) {
  for (const Sample::Leaf& leaf : leaves) places.insert(places.end(), leaf.place.begin(), leaf.place.end());
  return places;
}

/// Splits an axis into the fewest digits in which `places` is affine, and appends their extents.
void split_axis(int64_t stride, int64_t extent, const std::function<Numbers(int64_t)>& places, Numbers& extents) {
  while (extent > 1) {
    const Numbers origin = places(0);
    const Numbers step = places(stride);
    const auto is_on_line = [&](int64_t count) {
      const Numbers seen = places(count * stride);
      for (size_t i = 0; i < seen.size(); ++i) {
        if (seen[i] != origin[i] + count * (step[i] - origin[i])) return false;
      }
      return true;
    };
    int64_t radix = is_on_line(extent - 1) ? extent : 2;
    while (radix < extent && (extent % radix != 0 || is_on_line(radix))) ++radix;
    extents.push_back(radix);
    stride *= radix;
    extent /= radix;
  }
}

class Fitter {
 public:
  Fitter(const Kernel& kernel, const std::function<void()>& poll)
      : poll_(poll), sampler_(kernel, poll), first_(sampler_.at(0)) {}

  Contraction fit() {
    int64_t size = 1;
    const Exprs& shape = sampler_.output->shape;
    for (auto extent = shape.rbegin(); extent != shape.rend(); size *= (*extent++)->int_value) {
      const auto places = [&](int64_t position) {
        const Sample& sample = sampler_.at(position);
        return places_of(sample.epilogue_leaves, places_of(sample.terms[0]));
      };
      split_axis(size, (*extent)->int_value, places, result_.extents);
    }
    result_.output_digits = result_.extents.size();
    split_axis(
        1, std::ssize(first_.terms), [&](int64_t term) { return places_of(first_.terms[term]); }, result_.extents);
    std::minstd_rand random;
    for (int i = 0; i < kRandomSamples; ++i)
      sampler_.at(i == 0 ? size - 1 : i == 1 ? size / 2 : static_cast<int64_t>(random() % size));

    result_.output = fit_output();
    result_.combine = first_.combine;
    result_.term = first_.term;
    result_.epilogue = first_.epilogue;
    result_.sum = first_.sum;
    result_.drops_zero_terms = first_.drops_zero_terms;
    for (size_t slot = 0; slot < first_.term_slots.size(); ++slot) {
      result_.term_operands.push_back(fit_operand(
          first_.term_slots[slot], [&](const Sample& sample, int64_t term) -> auto& {
            return sample.terms[term][slot];
          }));
    }
    for (size_t slot = 0; slot < first_.epilogue_slots.size(); ++slot) {
      result_.epilogue_operands.push_back(fit_operand(
          first_.epilogue_slots[slot], [&](const Sample& sample, int64_t) -> auto& {
            return sample.epilogue_leaves[slot];
          }));
    }
    return result_;
  }

 private:
  using Pick = std::function<const Sample::Leaf&(const Sample&, int64_t term)>;

  /// The affine form that agrees with `value` at the origin, and one step from it along each digit.
  Affine through_unit_steps(const std::function<int64_t(int64_t position, int64_t term)>& value) const {
    Affine affine{value(0, 0)};
    int64_t stride = 1;
    for (size_t digit = 0; digit < result_.extents.size(); stride *= result_.extents[digit++]) {
      if (digit == result_.output_digits) stride = 1;
      affine.factors.push_back((digit < result_.output_digits ? value(stride, 0) : value(0, stride)) - affine.base);
    }
    return affine;
  }

  Contraction::Operand fit_output() const {
    Contraction::Operand operand{sampler_.output};
    const Image& image = sampler_.output->image;
    if (sampler_.output->scope != Scope::Texture) {
      operand.indices = {through_unit_steps([](int64_t position, int64_t) { return position; })};
      return operand;
    }
    const Numbers extents{image.lanes, image.width->int_value, image.height->int_value, image.layers->int_value};
    for (const size_t axis : {1, 2, 3, 0})
      operand.indices.push_back(
          through_unit_steps([&](int64_t position, int64_t) { return digits_of(position, extents)[axis]; }));
    return operand;
  }

  /// Calls `check` with every leaf that was seen of one operand, and its digits.
  void for_each_leaf(const Pick& pick, const std::function<void(const Sample::Leaf&, const Numbers&)>& check) const {
    const auto split = result_.extents.begin() + static_cast<ptrdiff_t>(result_.output_digits);
    const int64_t outputs = std::reduce(result_.extents.begin(), split, int64_t{1}, std::multiplies());
    for (const auto& [position, sample] : sampler_.samples) {
      poll_();
      for (int64_t term = 0; term < std::ssize(sample.terms); ++term)
        check(pick(sample, term), digits_of(term * outputs + position, result_.extents));
    }
  }

  Contraction::Operand fit_operand(const Var& slot, const Pick& pick) {
    Contraction::Operand operand{pick(first_, 0).memory, slot};
    if (operand.memory == sampler_.output) throw NotRecoverable{"it adds to what its output held before"};
    for (size_t i = 0; i < (operand.memory && operand.memory->scope == Scope::Texture ? 4 : 1); ++i) {
      operand.indices.push_back(through_unit_steps(
          [&](int64_t position, int64_t term) { return pick(sampler_.at(position), term).place[i]; }));
    }
    std::optional<Numbers> inside;
    for_each_leaf(pick, [&](const Sample::Leaf& leaf, const Numbers& digits) {
      for (size_t i = 0; i < operand.indices.size(); ++i) {
        if (value_at(operand.indices[i], digits) != leaf.place[i]) throw NotRecoverable{kNotAffine};
      }
      if (leaf.is_padded) operand.padding = leaf.padding;
      if (!inside && leaf.memory && !leaf.is_padded && is_inside(*leaf.memory, leaf.place)) inside = digits;
    });
    if (!operand.padding) return operand;
    // One digit may run across the last axes, as along a row of RGB pixels. They are then one axis.
    for (Exprs shape = operand.memory->shape; inside && !shape.empty(); shape.pop_back()) {
      if (fit_bounds(operand, shape, pick, *inside)) return operand;
      if (shape.size() > 1) shape.end()[-2] = shape.end()[-2] * shape.back();
    }
    throw NotRecoverable{"its padding is irregular"};
  }

  /// Padding usually means that each index of the tensor's own shape must stay in range. This supposes so, works those
  /// indices out from one point that is not padded, and tests it on all others.
  bool fit_bounds(Contraction::Operand& operand, const Exprs& shape, const Pick& pick, const Numbers& inside) {
    operand.bounds.clear();
    Affine rest = through_unit_steps(
        [&](int64_t position, int64_t term) { return position_of(pick(sampler_.at(position), term)); });
    const int64_t known = value_at(rest, inside);
    int64_t stride = element_count(operand.memory)->int_value;
    for (const Expr& axis_extent : shape) {
      const int64_t extent = axis_extent->int_value;
      stride /= extent;
      if (extent == 1) continue;
      Affine index;
      for (int64_t& factor : rest.factors) index.factors.push_back(std::exchange(factor, factor % stride) / stride);
      index.base = known / stride % extent - value_at(index, inside);
      operand.bounds.emplace_back(std::move(index), extent);
    }
    bool agrees = true;
    for_each_leaf(pick, [&](const Sample::Leaf& leaf, const Numbers& digits) {
      const bool is_in_range = std::ranges::all_of(operand.bounds, [&](const auto& bound) {
        return value_at(bound.first, digits) >= 0 && value_at(bound.first, digits) < bound.second;
      });
      const bool reads_zero = !leaf.is_padded && !is_inside(*leaf.memory, leaf.place);
      agrees &= is_in_range      ? !leaf.is_padded
                : leaf.is_padded ? equal(leaf.padding, operand.padding)
                                 : reads_zero && is_constant(operand.padding, 0);
    });
    return agrees;
  }

  const std::function<void()>& poll_;
  Sampler sampler_;
  const Sample& first_;
  Contraction result_;
};

}  // namespace

bool Contraction::Operand::depends_on(size_t digit) const {
  return std::ranges::any_of(indices, [&](const Affine& index) { return index.factors[digit] != 0; });
}

Contraction recover(const Kernel& kernel, const std::function<void()>& poll) { return Fitter(kernel, poll).fit(); }

}  // namespace tir2cl::codegen
