// Sequelize 6, over pg, mysql2 or mariadb.
const { Sequelize, DataTypes: T, Op, QueryTypes, Transaction, UniqueConstraintError, cast, col, fn, json, literal, where } = require('sequelize')

const env = process.env
const postgres = env.DB_ENGINE === 'postgres'
const db = new Sequelize(env.DB_NAME, env.DB_USER, env.DB_PASSWORD, {
  dialect: env.DB_ENGINE, host: env.DB_HOST, port: +env.DB_PORT, logging: false, define: { timestamps: false },
  dialectOptions: postgres ? {} : { connectTimeout: 60000 } // the mariadb driver allows only a second
})
const schema = db.getQueryInterface()

const Author = db.define('author', { name: { type: T.STRING(40), unique: true, allowNull: false, comment: 'as printed' }, token: T.UUID })
const Tag = db.define('tag', { label: { type: T.STRING(20), unique: true }, uses: { type: T.INTEGER, defaultValue: 0 } })
const Book = db.define('book', {
  title: T.STRING(80), price: T.DECIMAL(8, 2), published: T.DATE, details: postgres ? T.JSONB : T.JSON, cover: T.BLOB, inPrint: { type: T.BOOLEAN, defaultValue: true }
}, { timestamps: true, paranoid: true, version: true, indexes: [{ fields: ['title', { name: 'published', order: 'DESC' }] }] })
const Member = db.define('member', { name: T.STRING, email: T.STRING })
Author.hasMany(Book)
Book.belongsTo(Author)
Book.belongsToMany(Tag, { through: 'shelving' })
Tag.belongsToMany(Book, { through: 'shelving' })

const ids = rows => rows.map(row => row.id)
const books = options => Book.findAll({ order: ['id'], ...options }).then(ids)
const quoted = name => schema.quoteIdentifier(name)

const steps = {
  connect: () => db.authenticate(),
  sync: () => db.sync().then(() => schema.showAllTables()),
  async create () {
    const tags = []
    for (const label of ['new', 'old', 'odd']) tags.push(await Tag.create({ label }))
    for (const a of [1, 2, 3, 4]) {
      const author = await Author.create({ name: `Zoë O'Author ${a}`, token: `00000000-0000-4000-8000-00000000000${a}` })
      for (const b of [1, 2, 3]) {
        const book = await author.createBook({
          title: `100% book ${a}.${b}`, price: (a * 10 + b) / 4, published: new Date(Date.UTC(2020 + b, a, 5)), cover: Buffer.from([0, 39, 92, 200 + b]),
          details: { pages: 100 * b + a, langs: ['en', 'fr'].slice(0, b), size: { w: a } }
        })
        await book.setTags(tags.slice(0, b))
      }
    }
    return Book.findByPk(12, { attributes: { exclude: ['createdAt', 'updatedAt'] } })
  },
  describe: () => schema.describeTable('books'),
  indexes: () => schema.showIndex('books').then(all => all.map(index => [index.name, index.fields]).sort()),
  keys: () => schema.getForeignKeyReferencesForTable('books'),
  constraints: () => schema.showConstraint('authors').then(all => all.map(c => c.constraintType).sort()),
  operators: () => books({ where: { [Op.or]: [{ title: { [Op.like]: '%book 1%' } }, { price: { [Op.between]: [8, 9] } }], id: { [Op.notIn]: [1] }, inPrint: true } }),
  regexp: () => books({ where: { title: { [Op.regexp]: '[12][.]3$' }, published: { [Op.lt]: fn('now') } } }),
  functions: () => books({ where: where(fn('upper', col('title')), { [Op.endsWith]: '.2' }), order: [[cast(col('price'), 'char(8)'), 'DESC']] }),
  json: () => books({ where: { 'details.size.w': { [Op.gt]: 2 }, [Op.and]: json('details.langs[1]', 'fr') } }),
  joined: () => Author.findAll({ include: { model: Book, include: Tag }, order: ['id', [Book, 'id'], [Book, Tag, 'id']], limit: 2, offset: 1 })
    .then(all => all.map(author => author.books.map(book => ids(book.tags)))),
  required: () => Author.findAll({ include: { model: Book, where: { price: { [Op.gt]: 8 } } }, order: ['id'], limit: 3 }).then(ids),
  separate: () => Author.findAll({ include: { model: Book, separate: true, limit: 2, order: ['id'] }, order: ['id'] }).then(all => all.map(author => ids(author.books))),
  pages: () => Book.findAndCountAll({ include: Tag, distinct: true, order: ['id'], limit: 5, offset: 5 }).then(page => [page.count, ids(page.rows)]),
  aggregates: async () => [await Book.sum('price'), await Book.max('published'), await (await Author.findByPk(1)).countBooks()],
  groups: () => Book.findAll({ attributes: ['authorId', [fn('avg', col('price')), 'mean']], group: 'authorId', having: literal('count(*) > 1'), order: ['authorId'] }),
  windows: () => Book.findAll({ attributes: [[literal(`rank() OVER (PARTITION BY ${quoted('authorId')} ORDER BY price DESC)`), 'place']], order: ['id'] }),
  subquery: () => Author.findAll({ attributes: [[literal(`(SELECT min(price) FROM books WHERE ${quoted('authorId')} = author.id)`), 'least']], order: ['id'] }),
  raw: () => db.query('SELECT title FROM books WHERE id = $1 OR id = $2 ORDER BY id', { bind: [1, 2], type: QueryTypes.SELECT }),
  bulkCreate: () => Tag.bulkCreate(Array.from({ length: 300 }, (_, n) => ({ label: `bulk ${n}` }))).then(all => all.at(-1)),
  ignoreDuplicates: () => Tag.bulkCreate([{ label: 'new' }, { label: 'rare' }], { ignoreDuplicates: true }).then(() => Tag.count()),
  upsert: () => Tag.upsert({ label: 'new', uses: 5 }).then(() => Tag.findOne({ where: { label: 'new' } })),
  bulkUpsert: () => Tag.bulkCreate([{ id: 2, label: 'old', uses: 6 }], { updateOnDuplicate: ['uses'] }).then(() => Tag.findByPk(2)),
  findCreateFind: () => Tag.findCreateFind({ where: { label: 'found' } }),
  update: () => Book.update({ price: literal('price + 1') }, { where: { authorId: 2 } }),
  increment: () => Tag.increment('uses', { where: { id: 3 } }).then(() => Tag.findByPk(3)),
  paranoid: async () => [await Book.destroy({ where: { id: 2 } }), await Book.count(), await Book.restore({ where: { id: 2 } }).then(() => Book.count())],
  transactions: () => db.transaction({ isolationLevel: Transaction.ISOLATION_LEVELS.SERIALIZABLE }, async transaction => {
    const book = await Book.findByPk(1, { lock: true, transaction })
    await book.update({ title: 'changed' }, { transaction })
    const caught = await db.transaction({ transaction }, inner => Tag.create({ label: 'new' }, { transaction: inner })).catch(e => e)
    await book.removeTag(1, { transaction })
    return [caught instanceof UniqueConstraintError, caught.fields, book.version]
  }),
  async masked () {
    const [one, two] = await Member.findAll({ order: ['id'] })
    if (!one.email.startsWith(env.MASKED === '1' ? 'anon_' : 'zq7')) throw new Error(one.email)
    return [await two.update({ name: 'deux' }), await Member.count({ col: 'email' })]
  },
  async migration () {
    await schema.createTable('reviews', { id: { type: T.INTEGER, primaryKey: true, autoIncrement: true }, bookId: T.INTEGER, stars: T.SMALLINT })
    await schema.bulkInsert('reviews', [{ bookId: 1, stars: 4 }])
    await schema.addColumn('reviews', 'body', { type: T.TEXT, comment: 'free text' })
    await schema.changeColumn('reviews', 'stars', { type: T.INTEGER, allowNull: false, defaultValue: 3 })
    await schema.renameColumn('reviews', 'stars', 'score')
    await schema.addIndex('reviews', ['score'], { name: 'by_score' })
    await schema.addConstraint('reviews', { type: 'foreign key', name: 'of_book', fields: ['bookId'], references: { table: 'books', field: 'id' } })
    await schema.renameTable('reviews', 'opinions')
    await schema.removeConstraint('opinions', 'of_book')
    await schema.removeIndex('opinions', 'by_score')
    if (env.DB_ENGINE !== 'mariadb') await schema.removeColumn('opinions', 'bookId') // it fails there in Sequelize itself
    return db.query('SELECT * FROM opinions', { type: QueryTypes.SELECT })
  },
  truncate: () => db.model('shelving').truncate().then(() => db.model('shelving').count()),
  async drop () {
    for (const model of [db.model('shelving'), Book, Tag, Author]) await model.drop({ cascade: true })
    return schema.showAllTables()
  }
}

async function main () {
  let failed = false
  for (const [name, work] of Object.entries(steps)) {
    try {
      console.log(`${name}: ${JSON.stringify(await work())}`.replaceAll(env.DB_NAME, 'DATABASE'))
    } catch (e) {
      failed = true
      console.log(`${name}: failed`)
      console.error(name, e.message)
    }
  }
  await db.close()
  console.log(failed ? 'failed' : 'ok')
}

main()
