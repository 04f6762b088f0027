//! Writes Arrow arrays to fields: in bulk where they are regular, and otherwise value by value.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::{Array, GenericListArray, GenericListViewArray, OffsetSizeTrait};
use arrow_schema::DataType;

use super::numbers::build_extender;
use crate::columns::FieldBuilder;
use crate::formats::memory::BLOCK_CELLS;

/// A function of `(field, row, index)` that writes the array element at `index` to `row` of
/// `field`.
type ValueWriter<'r> = Box<dyn Fn(&mut FieldBuilder<'_>, usize, usize) + 'r>;

/// An array of lists of any layout: the items, and the range of items in each list.
struct Lists<'r> {
    items: &'r dyn Array,
    get_range: Box<dyn Fn(usize) -> Range<usize> + 'r>,
}

impl<'r> Lists<'r> {
    fn from_array(array: &'r dyn Array) -> Option<Self> {
        Some(match *array.data_type() {
            DataType::List(_) => Self::from_offsets(array.as_list::<i32>()),
            DataType::LargeList(_) => Self::from_offsets(array.as_list::<i64>()),
            DataType::ListView(_) => Self::from_views(array.as_list_view::<i32>()),
            DataType::LargeListView(_) => Self::from_views(array.as_list_view::<i64>()),
            DataType::FixedSizeList(_, width) => Self {
                items: array.as_fixed_size_list().values(),
                get_range: Box::new(move |index| {
                    index * width as usize..(index + 1) * width as usize
                }),
            },
            DataType::Map(..) => {
                let offsets = array.as_map().value_offsets();
                let get_range =
                    Box::new(|index: usize| offsets[index] as usize..offsets[index + 1] as usize);
                Self { items: array.as_map().entries(), get_range }
            }
            _ => return None,
        })
    }

    fn from_offsets<O: OffsetSizeTrait>(array: &'r GenericListArray<O>) -> Self {
        let offsets = array.value_offsets();
        Self {
            items: array.values(),
            get_range: Box::new(|index| offsets[index].as_usize()..offsets[index + 1].as_usize()),
        }
    }

    fn from_views<O: OffsetSizeTrait>(array: &'r GenericListViewArray<O>) -> Self {
        let get_range = |index| {
            let start = array.value_offset(index).as_usize();
            start..start + array.value_size(index).as_usize()
        };
        Self { items: array.values(), get_range: Box::new(get_range) }
    }

    /// Returns the range of the first list, if all `list_count` have its length and are contiguous.
    fn find_regular_range(&self, list_count: usize) -> Option<Range<usize>> {
        let first =
            (list_count > 0).then(|| (self.get_range)(0)).filter(|first| !first.is_empty())?;
        let is_regular = |index| {
            (self.get_range)(index)
                == (first.start + index * first.len()..first.end + index * first.len())
        };
        (1..list_count).all(is_regular).then_some(first)
    }
}

/// Returns the number of scalars in `array`.
pub(super) fn count_cells(array: &dyn Array) -> usize {
    match (array.as_struct_opt(), Lists::from_array(array)) {
        (Some(members), _) => members
            .columns()
            .iter()
            .map(|member| count_cells(member))
            .fold(0, usize::saturating_add),
        (_, Some(lists)) => count_cells(lists.items),
        _ => array.len(),
    }
}

/// Writes `array` to the current path of `field`, from `first_row`.
pub(super) fn write_array(field: &mut FieldBuilder<'_>, first_row: usize, array: &dyn Array) {
    let row_count = array.len().min(field.row_limit.saturating_sub(first_row));
    if let Some(extend) = build_extender(array) {
        let valid_runs = array
            .nulls()
            .map_or_else(|| vec![(0, row_count)], |nulls| nulls.valid_slices().collect());
        let mut next_index = 0;
        for (start, end) in valid_runs.into_iter().chain([(row_count, row_count)]) {
            (next_index..start).for_each(|index| field.write_missing_value(first_row + index));
            field.write_columns(
                first_row + start,
                end.saturating_sub(start),
                None,
                &|cells, _, rows| extend(cells, start, 1, rows.len()),
            );
            next_index = end;
        }
    } else if let Some(members) = array.as_struct_opt().filter(|_| array.null_count() == 0) {
        for (name, member) in members.column_names().into_iter().zip(members.columns()) {
            field.enter_member(name);
            write_array(field, first_row, member);
            field.leave_segment();
        }
    } else if let Some(lists) = Lists::from_array(array)
        && array.null_count() + lists.items.null_count() == 0
        && let Some(extend) = build_extender(lists.items)
        && let Some(first) = lists.find_regular_range(row_count)
    {
        let (width, block_rows) = (first.len(), BLOCK_CELLS.div_ceil(first.len()));
        for row in (0..row_count).step_by(block_rows) {
            field.write_columns(
                first_row + row,
                block_rows.min(row_count - row),
                Some(width),
                &|cells, index, rows| {
                    let start = first.start + (row + rows.start) * width + index;
                    extend(cells, start, width, rows.len());
                },
            );
        }
    } else {
        let write_value = build_writer(array);
        (0..row_count).for_each(|index| write_value(field, first_row + index, index));
    }
}

/// Returns a null-aware writer for `array`. Dispatches on the data type once, not per value.
fn build_writer(array: &dyn Array) -> ValueWriter<'_> {
    let write_value = build_non_null_writer(array);
    match array.logical_nulls() {
        Some(nulls) => Box::new(move |field, row, index| {
            if nulls.is_null(index) {
                field.write_missing_value(row);
            } else {
                write_value(field, row, index);
            }
        }),
        None => write_value,
    }
}

fn build_non_null_writer(array: &dyn Array) -> ValueWriter<'_> {
    if let Some(extend) = build_extender(array) {
        return Box::new(move |field, row, index| {
            field.write_cells(row, |cells| extend(cells, index, 1, 1));
        });
    }
    if let Some(get_bytes) = build_bytes_getter(array) {
        return Box::new(move |field, row, index| field.write_bytes(row, get_bytes(index)));
    }
    if let Some(Lists { items, get_range }) = Lists::from_array(array) {
        // A map with text keys is an object. Any other map is a list of key-value pairs.
        let keyed = array
            .as_map_opt()
            .and_then(|map| Some((build_bytes_getter(map.keys())?, &**map.values())));
        let write_value = build_writer(keyed.as_ref().map_or(items, |(_, values)| *values));
        return Box::new(move |field, row, index| {
            if get_range(index).is_empty() && keyed.is_none() {
                field.write_empty_list(row);
            }
            for (position, item) in get_range(index).enumerate() {
                match &keyed {
                    Some((get_key, _)) => field.enter_key(&String::from_utf8_lossy(get_key(item))),
                    None => field.enter_index(position),
                }
                write_value(field, row, item);
                field.leave_segment();
            }
        });
    }
    match array.data_type() {
        DataType::Struct(members) => {
            let members: Vec<_> = members
                .iter()
                .zip(array.as_struct().columns())
                .map(|(member, array)| (member.name(), build_writer(array)))
                .collect();
            Box::new(move |field, row, index| {
                for (name, write_value) in &members {
                    field.enter_member(name);
                    write_value(field, row, index);
                    field.leave_segment();
                }
            })
        }
        DataType::Dictionary(..) if !array.as_any_dictionary().values().is_empty() => {
            let dictionary = array.as_any_dictionary();
            let (keys, write_value) =
                (dictionary.normalized_keys(), build_writer(dictionary.values()));
            Box::new(move |field, row, index| write_value(field, row, keys[index]))
        }
        other => {
            let description = format!("values of the Arrow type {other}");
            Box::new(move |field, row, _| field.record_unsupported_type(row, &description))
        }
    }
}

/// Returns a function from an index to the bytes of that element, if `array` is text or binary.
fn build_bytes_getter<'r>(array: &'r dyn Array) -> Option<Box<dyn Fn(usize) -> &'r [u8] + 'r>> {
    Some(match array.data_type() {
        DataType::Utf8 => Box::new(|index| array.as_string::<i32>().value(index).as_bytes()),
        DataType::LargeUtf8 => Box::new(|index| array.as_string::<i64>().value(index).as_bytes()),
        DataType::Utf8View => Box::new(|index| array.as_string_view().value(index).as_bytes()),
        DataType::Binary => Box::new(|index| array.as_binary::<i32>().value(index)),
        DataType::LargeBinary => Box::new(|index| array.as_binary::<i64>().value(index)),
        DataType::BinaryView => Box::new(|index| array.as_binary_view().value(index)),
        DataType::FixedSizeBinary(_) => Box::new(|index| array.as_fixed_size_binary().value(index)),
        _ => return None,
    })
}
