import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from multicrit.data.scales import Scale
from multicrit.data.table import Table

USERS, ITEMS = 6, 40
pairs = st.tuples(st.integers(0, USERS - 1), st.integers(0, ITEMS - 1))


def arrays_of(reviews):
    user, item = np.array(list(reviews), np.int32).reshape(-1, 2).T.copy()
    return user, item, np.array(list(reviews.values()), np.float32).reshape(-1, 1)


def listed(rows):
    row, position = rows.entries()
    return list(zip(row.tolist(), rows.other[position].tolist(), rows.values[position, 0].tolist(), strict=True))


@given(
    st.dictionaries(pairs, st.integers(1, 5)),
    st.lists(st.dictionaries(pairs, st.integers(1, 5) | st.none(), min_size=1, max_size=60), max_size=8),
)
def test_a_table_follows_a_dict_through_any_changes(reviews, changes):
    table = Table.of(*arrays_of(reviews), (USERS, ITEMS), [Scale(1, 5, 1)])
    for change in changes:
        written, before = table.put(*arrays_of(change)), {pair: reviews.get(pair) for pair in change}
        np.testing.assert_array_equal(written.before, arrays_of(before)[2])
        changed = {pair: value for pair, value in before.items() if value != change[pair]}
        np.testing.assert_array_equal(written.of_ratings().before, arrays_of(changed)[2])
        reviews = {pair: value for pair, value in (reviews | change).items() if value is not None}
    assert listed(table.by_user) == sorted((user, item, value) for (user, item), value in reviews.items())
    assert listed(table.by_item) == sorted((item, user, value) for (user, item), value in reviews.items())
    user, item, _ = arrays_of(reviews)
    np.testing.assert_array_equal(table.user_count, np.bincount(user, minlength=USERS))
    np.testing.assert_array_equal(table.item_count, np.bincount(item, minlength=ITEMS))


def test_new_codes_do_not_copy_the_arrays_each_time():
    table, places = Table.of(*arrays_of({(0, 0): 3}), (USERS, ITEMS), [Scale(1, 5, 1)]), set()
    for more in range(1, 30):
        table.resize(USERS + more, ITEMS)
        places.add((table.user_count.ctypes.data, table.by_user.start.ctypes.data))
    assert len(places) == 1
