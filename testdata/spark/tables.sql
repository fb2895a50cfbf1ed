-- The tables that the queries read. `answer.py --tables` writes them to tables/.

CREATE TEMPORARY VIEW t AS SELECT * FROM VALUES
  (1L, 'a', 'x', 10L, 1.5D, 12.50, true, 'red  wool hat', 'ana', DATE '2024-03-03', TIMESTAMP '2024-03-03 10:30:00'),
  (2L, 'a', 'y', 7L, -2.25D, 0.10, false, 'Size 42 boots', 'Ben', DATE '2024-02-29', TIMESTAMP '2024-02-29 23:59:59.5'),
  (3L, 'b', 'x', NULL, 0D, NULL, NULL, 'kid\'s map', 'ana', DATE '2023-12-31', TIMESTAMP '2023-12-31 00:00:00'),
  (4L, 'b', 'x', -3L, NULL, -7.05, true, '', NULL, NULL, NULL),
  (5L, NULL, 'y', 0L, 100D, 999.99, false, NULL, 'cy', DATE '2024-01-01', TIMESTAMP '2024-01-01 12:00:00.123456'),
  (6L, 'c', NULL, 7L, 2.5D, 3.00, true, ' Größe_5% ', 'cy', DATE '1969-07-20', TIMESTAMP '1969-07-20 20:17:40'),
  (7L, 'a', 'x', 2L, 0.125D, 2.50, NULL, 'a-b-c--', 'Ben', DATE '2024-03-03', TIMESTAMP '2024-03-03 18:05:09')
  AS t(id, g, k, n, x, price, ok, s, userId, d, ts);

CREATE TEMPORARY VIEW u AS SELECT * FROM VALUES
  ('a', 'Apples', 1), ('b', 'Beans', 7), ('b', 'Beets', NULL), ('z', 'Zest', 10), (NULL, 'None', 2)
  AS u(G, label, m);

CREATE TEMPORARY VIEW nested AS SELECT * FROM VALUES
  (1L, array('p', 'q', 'p'), array(3L, 1L, 2L), map('a', 1L, 'b', 2L), named_struct('Town', 'Oake', 'zip', 11L),
   array(named_struct('sku', 'A', 'qty', 2L), named_struct('sku', 'B', 'qty', 1L)), array(array(1L, 2L), array(3L))),
  (2L, array(), array(), map(), named_struct('Town', NULL, 'zip', 22L), array(), array(array())),
  (3L, NULL, NULL, NULL, NULL, NULL, NULL),
  (4L, array('r', NULL), array(NULL, 5L), map('a', NULL, 'C', 3L), named_struct('Town', 'Pim', 'zip', NULL),
   array(NULL, named_struct('sku', 'C', 'qty', NULL), named_struct('sku', NULL, 'qty', 3L)), array(NULL, array(4L)))
  AS nested(id, tags, nums, attrs, home, items, grid);

-- Text that may or may not read as another type.
CREATE TEMPORARY VIEW texts AS SELECT * FROM VALUES
  (1L, '10'), (2L, ' 12 '), (3L, '3.9'), (4L, 'n/a'), (5L, ''), (6L, NULL), (7L, '-1e2'), (8L, 'true'),
  (9L, '2024-03-03'), (10L, '2024-03-03 10:30:00'), (11L, '007')
  AS texts(id, v);

CREATE TEMPORARY VIEW wide AS SELECT * FROM VALUES
  ('north', 1, 20L, 0.5D, 'one', 'two'), ('south', NULL, 40L, NULL, NULL, 'four'), ('west', NULL, NULL, NULL, NULL, NULL)
  AS wide(area, q1, Q2, q3, note1, note2);

-- Names that are awkward in SQL.
CREATE TEMPORARY VIEW odd AS SELECT * FROM VALUES
  (1L, 'home', 5L, 'ana', 9L, 3L, 4L), (2L, 'help', NULL, 'ben', 8L, 5L, 6L)
  AS odd(id, `params.page`, `unit price`, user, end, `größe`, `2024`);

-- Numbers of each width, with the values at which arithmetic and rounding differ between engines.
CREATE TEMPORARY VIEW numbers AS SELECT * FROM VALUES
  (1L, 7Y, 7, 2.5F, 1.005D, 12345678901234567890.1234567890, TIMESTAMP_NTZ '2024-03-31 02:30:00'),
  (2L, -7Y, -7, -0.1F, -0D, -0.5000000000, TIMESTAMP_NTZ '2000-02-29 00:00:00.25'),
  (3L, 0Y, 0, 0F, double('NaN'), 0, NULL),
  (4L, NULL, NULL, NULL, NULL, NULL, NULL),
  (5L, 25Y, 1250, 1e10F, double('inf'), 2.5, TIMESTAMP_NTZ '1999-12-31 23:59:59'),
  (6L, -1Y, 3, 1.15F, -1.5e-5D, 0.0000012345, TIMESTAMP_NTZ '2021-01-03 12:00:00')
  AS numbers(id, tiny, i, f, x, big, wall);
