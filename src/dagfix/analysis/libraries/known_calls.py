"""What calls into libraries do. A call that is not listed here may do anything."""

from dagfix.analysis.libraries.heavy import heavy_library, words

_PURE = words("""
    abs all any bool bytes dict divmod enumerate filter float format frozenset getattr hasattr int isinstance len list
    map max min range repr reversed round set sorted str sum super tuple type zip
    ast.literal_eval json.loads json.dumps json.load yaml.safe_load yaml.load yaml.full_load tomllib.load csv.reader
    csv.DictReader os.getenv os.environ.get os.getcwd os.cpu_count os.fspath logging.getLogger socket.gethostname
    time.time time.strftime uuid.uuid4 distutils.util.strtobool tempfile.gettempdir dataclasses.field
    getpass.getuser attr.ib attrs.field pydantic.Field geojson.load geojson.loads
    airflow.configuration.conf.get airflow.configuration.conf.getint airflow.configuration.conf.getboolean
    airflow.utils.dates.days_ago airflow.utils.strings.to_boolean
""")
_PURE_MODULES = words("""
    base64 calendar collections copy datetime dateutil decimal enum fractions functools hashlib itertools math
    operator os.path pathlib pendulum posixpath pytz re shlex string textwrap types typing typing_extensions
    urllib.parse zoneinfo int str dict bytes io airflow.utils.timezone kubernetes.client.models
""")
# On a value of unknown class: the methods of strings, containers, dates, paths, files, replies and data frames.
PURE_METHODS = words("""
    capitalize casefold count decode encode endswith find format index isdigit join lower lstrip partition
    removeprefix removesuffix replace rpartition rsplit rstrip split splitlines startswith strip title upper zfill
    copy get items keys values union intersection difference
    date isoformat strftime timestamp total_seconds astimezone weekday subtract in_timezone
    absolute as_posix exists expanduser joinpath resolve with_name with_suffix is_file is_dir
    read readlines json group groups match search sub findall hexdigest
    astype drop_duplicates dropna fillna groupby head max mean median min merge nunique rename reset_index set_index
    sort_values sum to_dict to_list to_numpy tolist unique with_scopes get_uri get_password
    agg assign cumsum isin melt pivot pivot_table quantile reshape round std to_frame to_records transpose value_counts
    Bucket Object Queue Table Topic get_paginator
""")
# These change nothing, though their result is dropped. Not all of LOG_METHODS: the object may be no logger.
CHECKS_AND_REPORTS = words("__init__ raise_for_status debug info warning error exception")
MUTATORS = words("append extend insert remove pop popitem clear update setdefault sort reverse add discard")

CLIENT, HOOK, HTTP, FILE, TABLE = "a client", "a hook", "an HTTP request", "a file read", "a data frame"
CONNECTION, COMMAND, OBJECT = "a database connection", "a command", "an object of a heavy library"

_WORK = {
    **dict.fromkeys(words("boto3.client boto3.resource boto3.Session boto3.session.Session docker.from_env"), CLIENT),
    **dict.fromkeys(words("googleapiclient.discovery.build gspread.service_account gspread.authorize"), CLIENT),
    **dict.fromkeys(words("sqlalchemy.create_engine sqlalchemy.engine.create_engine minio.Minio"), CLIENT),
    **dict.fromkeys(words("google.auth.default s3fs.S3FileSystem gcsfs.GCSFileSystem requests.Session"), CLIENT),
    **dict.fromkeys(words("requests.get requests.head httpx.get urllib.request.urlopen"), HTTP),
    **dict.fromkeys(words("open os.listdir os.walk glob.glob spacy.load joblib.load numpy.load numpy.loadtxt"), FILE),
    **dict.fromkeys(words("openpyxl.load_workbook geopandas.read_file"), FILE),
    **dict.fromkeys(words("pandas.DataFrame pandas.Series pandas.concat polars.DataFrame"), TABLE),
    **dict.fromkeys(words("psycopg2.connect psycopg.connect pymysql.connect pyodbc.connect"), CONNECTION),
    **dict.fromkeys(words("snowflake.connector.connect mysql.connector.connect pymssql.connect"), CONNECTION),
}
WORK_METHODS = {
    **dict.fromkeys(words("read_text read_bytes open glob rglob iterdir"), FILE),
    **dict.fromkeys(words("get_conn get_client get_sqlalchemy_engine client resource bucket"), CLIENT),
}
# Slow, and may also change something outside.
RISKY_WORK = {
    **dict.fromkeys(words("requests.post requests.put requests.request httpx.post"), HTTP),
    **dict.fromkeys(words("subprocess.run subprocess.check_output subprocess.getoutput os.popen"), COMMAND),
    **dict.fromkeys(words("ftplib.FTP smtplib.SMTP"), CLIENT),
}
# These configure their library, for all its users.
_SWITCH_WORDS = ("set", "use", "init", "config", "register", "download", "seed", "save", "login", "enable", "load_")
_VALUE_LIBRARIES = words("numpy pandas polars pyarrow scipy shapely pyproj")


def is_pure(dotted: str) -> bool:
    owner = dotted.rpartition(".")[0]
    return dotted in _PURE or any(f"{owner}.".startswith(module + ".") for module in _PURE_MODULES)


def is_switch(dotted: str) -> bool:
    """It configures a heavy library, whatever it returns."""
    return heavy_library(dotted) is not None and dotted.rpartition(".")[2].startswith(("set", "use", "seed", "enable"))


def work_of(dotted: str) -> str | None:
    """What kind of slow thing the call makes or reads, if it is known to change nothing outside."""
    if dotted in _WORK:
        return _WORK[dotted]
    top, name = dotted.partition(".")[0], dotted.rpartition(".")[2]
    if top in ("pandas", "polars") and name.startswith("read_") and "sql" not in name:
        return TABLE
    if name.endswith("Client") and not dotted.startswith("airflow."):
        return CLIENT
    is_constructor = name[:1].isupper() or name.startswith("from_")
    is_computation = top in _VALUE_LIBRARIES and not name.startswith(_SWITCH_WORDS) and ".random." not in dotted
    return OBJECT if heavy_library(dotted) and (is_constructor or is_computation) and "Spark" not in name else None
