"""What calls into libraries do, by resolved name. A call that is not listed here may do anything."""

import builtins
import re
from dataclasses import dataclass
from enum import Enum, Flag, auto
from fnmatch import fnmatchcase
from functools import cache

from dagfix.analysis.libraries.heavy import words
from dagfix.catalog.loggers import LOG_METHODS


class Does(Flag):
    NOTHING = 0
    READS_CLOCK = auto()
    """Or chance: it gives another value each time."""
    READS_ENVIRONMENT = auto()
    """Environment variables, the working directory and other settings of the whole process."""
    READS_FILE = auto()
    LISTS_FILES = auto()
    READS_REMOTE = auto()
    READS_CALLER = auto()
    """It looks names up among its caller's variables."""
    READS_ANNOTATIONS = auto()
    SETS_ENVIRONMENT = auto()
    WRITES_FILE = auto()
    WRITES_REMOTE = auto()
    CHANGES_OBJECT = auto()
    """One that other code sees too: a global, an argument, or a library's defaults."""
    BUILDS_TASK = auto()
    RUNS_COMMAND = auto()
    UNKNOWN = auto()

    CHANGES = SETS_ENVIRONMENT | WRITES_FILE | WRITES_REMOTE | CHANGES_OBJECT | BUILDS_TASK
    MAY_DO_ANYTHING = RUNS_COMMAND | UNKNOWN


class Kind(Enum):
    """What is known of an object. Its methods are in the table as `<kind>.method`."""

    PLAIN = "<plain>"
    """Text, numbers, dates, and containers that hold only these."""
    CONTAINER = "<container>"
    PATH = "<path>"
    FILE = "<file>"
    FRAME = "<frame>"
    """An array, a data frame or a geometry."""
    REPLY = "<reply>"
    SESSION = "<session>"
    CLIENT = "<client>"
    HOOK = "<hook>"
    CONNECTION = "<connection>"
    LOGGER = "<logger>"
    OTHER = "<other>"
    LIKE_ARGUMENTS = ""
    """Only as a result in the table: plain if all the arguments are, or else a container."""


@dataclass(frozen=True)
class KnownCall:
    does: Does
    gives: Kind = Kind.OTHER


MUTATORS = words("""
    append extend insert remove pop popitem clear update setdefault sort reverse add discard appendleft extendleft
    popleft move_to_end difference_update intersection_update symmetric_difference_update
""")
CHANGE_THEIR_ARGUMENT = words("""
    setattr delattr next random.shuffle heapq.heapify heapq.heappush heapq.heappop heapq.heapreplace heapq.heappushpop
    bisect.insort bisect.insort_left bisect.insort_right operator.setitem operator.delitem
    dict.update dict.pop dict.setdefault list.append list.extend list.sort
""")

_LOGGING = " ".join(f"logging.{name} <logger>.{name}" for name in LOG_METHODS)
_CONFIGURED = Does.READS_ENVIRONMENT

# An exact name wins over a pattern, and a longer pattern over a shorter.
_ROWS: dict[KnownCall, str] = {
    KnownCall(Does.NOTHING, Kind.PLAIN): f"""
        abs all any bin bool bytes callable chr divmod float format hasattr hash hex int isinstance issubclass len ord
        pow print range repr round str int.* str.* bytes.* <plain>.* {_LOGGING} warnings.warn <logger>.isEnabledFor
        ast.literal_eval base64.* calendar.* csv.reader csv.DictReader datetime.* dateutil.* decimal.Decimal fnmatch.*
        fractions.* geojson.load* hashlib.* hmac.* json.dumps json.load* math.* os.cpu_count os.fspath os.path.*
        pendulum.* posixpath.* pytz.* re.* shlex.* statistics.* string.* textwrap.* toml.load* tomli.load* tomllib.*
        unicodedata.* urllib.parse.* uuid.UUID uuid.uuid3 uuid.uuid5 yaml.*load* zoneinfo.* socket.gethostname
        platform.* distutils.util.strtobool airflow.utils.strings.to_boolean airflow.utils.timezone.*
        airflow.sdk.timezone.* <path>.as_posix <path>.as_uri <path>.is_absolute <path>.match
        <file>.read <file>.readlines <file>.readline <file>.getvalue <reply>.json <reply>.read <reply>.raise_for_status
        <connection>.get_uri <connection>.get_password <connection>.get_extra <connection>.get_extra_dejson
        <frame>.to_dict <frame>.to_list <frame>.tolist
    """,
    KnownCall(Does.NOTHING, Kind.LIKE_ARGUMENTS): """
        dict dict.* enumerate filter frozenset list map max min reversed set sorted sum tuple zip collections.* copy.*
        itertools.* types.MappingProxyType types.SimpleNamespace
    """,
    KnownCall(Does.NOTHING, Kind.CONTAINER): "<container>.copy <container>.items <container>.keys <container>.values",
    KnownCall(Does.NOTHING): """
        getattr iter next object property staticmethod classmethod super type abc.* attr.* attrs.* dataclasses.* enum.*
        contextlib.contextmanager contextlib.asynccontextmanager contextlib.suppress contextlib.closing functools.*
        operator.* typing.* typing_extensions.* threading.Lock threading.RLock json.JSONEncoder json.JSONDecoder
        <container>.get <container>.count <container>.index
        backoff.* retry.* retrying.* tenacity.* jinja2.Template pydantic.*
        botocore.*.Config boto3.s3.transfer.TransferConfig docker.types.* kubernetes.client.models.*
        kubernetes.client.V1* pyspark.sql.types.* requests.auth.* requests.adapters.* urllib3.*Retry sklearn.base.*
        googleapiclient.discovery_cache.base.Cache html.parser.HTMLParser logging.Handler logging.Formatter
        torch.nn.Module google.cloud.bigquery.*SchemaField google.cloud.bigquery.*JobConfig google.protobuf.*Duration
        airflow.*.Dataset airflow.Dataset airflow.*.Asset airflow.*.Param airflow.*.Secret airflow.exceptions.*
        airflow.AirflowException airflow.*.LoggingMixin airflow.*.apply_defaults airflow.*.provide_session
    """,
    KnownCall(Does.NOTHING, Kind.PATH): """
        pathlib.Path pathlib.Pure* pathlib.PosixPath <path>.joinpath <path>.with_* <path>.relative_to
    """,
    KnownCall(Does.NOTHING, Kind.FILE): "io.StringIO io.BytesIO",
    KnownCall(Does.NOTHING, Kind.LOGGER): """
        logging.getLogger structlog.get_logger structlog.getLogger <logger>.getChild <logger>.bind <logger>.setLevel
        loguru.logger.bind
    """,
    KnownCall(Does.NOTHING, Kind.FRAME): """
        numpy.* pandas.* polars.* pyarrow.array pyarrow.field pyarrow.schema pyarrow.table pyarrow.struct
        pyarrow.list_ pyarrow.string pyarrow.bool_ pyarrow.int* pyarrow.float* pyarrow.date* pyarrow.timestamp
        pyproj.CRS* pyproj.Proj pyproj.Transformer.* shapely.* <frame>.* <frame>.to_frame <frame>.to_numpy
        <frame>.to_records
    """,
    KnownCall(Does.READS_CLOCK, Kind.PLAIN): """
        arrow.now arrow.utcnow pendulum.yesterday pendulum.tomorrow datetime.datetime.*now datetime.date*.today
        pendulum.*now pendulum.*today airflow.utils.timezone.utcnow airflow.sdk.timezone.utcnow <plain>.now
        <plain>.utcnow <plain>.today airflow.utils.dates.days_ago time.time* time.monotonic* time.perf_counter*
        time.strftime time.localtime time.gmtime time.ctime uuid.uuid1 uuid.uuid4 random.* secrets.* os.urandom
        os.getpid
    """,
    KnownCall(Does.READS_CLOCK, Kind.FRAME): "numpy.random.* pandas.*.*now pandas.*.today <frame>.sample",
    KnownCall(Does.READS_ENVIRONMENT, Kind.PLAIN): """
        os.getenv os.environ.get os.environ.copy os.environ.items os.environ.keys os.getcwd os.path.abspath
        os.path.realpath os.path.relpath os.path.expand* getpass.getuser tempfile.gettempdir
        airflow.configuration.conf.get* airflow.configuration.conf.has_option airflow.sdk.conf.get*
    """,
    KnownCall(Does.READS_ENVIRONMENT, Kind.PATH): """
        pathlib.Path.cwd pathlib.Path.home <path>.absolute <path>.resolve <path>.expanduser
    """,
    KnownCall(_CONFIGURED, Kind.CLIENT): """
        boto3.client boto3.resource boto3.Session boto3.session.Session docker.from_env docker.DockerClient
        googleapiclient.discovery.build gspread.service_account* gspread.authorize google.auth.default
        google.cloud.*Client google.oauth2.*.from_service_account_info azure.*Client azure.identity.*Credential
        sqlalchemy.create_engine sqlalchemy.engine.create_engine minio.Minio s3fs.S3FileSystem gcsfs.GCSFileSystem
        pymongo.MongoClient elasticsearch.Elasticsearch opensearchpy.OpenSearch redis.Redis redis.StrictRedis
        slack_sdk.WebClient slack.WebClient openai.OpenAI anthropic.Anthropic paramiko.SSHClient
        psycopg2.connect psycopg.connect pymysql.connect pyodbc.connect pymssql.connect mysql.connector.connect
        snowflake.connector.connect <client>.client <client>.resource <client>.bucket <client>.Bucket <client>.Object
        <client>.Queue <client>.Table <client>.Topic <client>.get_paginator <client>.with_scopes
        <hook>.get_conn <hook>.get_client <hook>.get_session <hook>.get_sqlalchemy_engine
    """,
    KnownCall(_CONFIGURED | Does.READS_FILE, Kind.CLIENT): """
        google.oauth2.*.from_service_account_file google.cloud.*Client.from_service_account_*
    """,
    KnownCall(_CONFIGURED, Kind.SESSION): "requests.Session requests.session httpx.Client",
    KnownCall(_CONFIGURED, Kind.HOOK): "airflow.*Hook airflow.*.BaseHook.get_hook <connection>.get_hook",
    KnownCall(Does.READS_FILE, Kind.FILE): "open io.open codecs.open gzip.open <path>.open",
    KnownCall(Does.READS_FILE, Kind.PLAIN): "<path>.read_text <path>.read_bytes",
    KnownCall(Does.READS_FILE, Kind.FRAME): """
        pandas.read_* polars.read_* polars.scan_* numpy.load* numpy.genfromtxt numpy.fromfile geopandas.read_file
    """,
    KnownCall(Does.READS_FILE): "joblib.load pickle.load spacy.load openpyxl.load_workbook intake.open_catalog",
    KnownCall(Does.LISTS_FILES, Kind.PLAIN): """
        os.listdir os.walk os.stat glob.glob os.path.exists os.path.isfile os.path.isdir os.path.get*
        <path>.exists <path>.is_file <path>.is_dir <path>.stat
    """,
    KnownCall(Does.LISTS_FILES, Kind.PATH): "<path>.glob <path>.rglob <path>.iterdir",
    KnownCall(Does.READS_REMOTE | _CONFIGURED, Kind.REPLY): """
        requests.get requests.head httpx.get urllib.request.urlopen <session>.get <session>.head
    """,
    KnownCall(Does.READS_CALLER | Does.UNKNOWN): """
        duckdb.* pandasql.* numexpr.* patsy.* statsmodels.formula.* polars.sql polars.SQLContext pandas.eval
        inspect.currentframe inspect.stack sys._getframe
    """,
    KnownCall(Does.READS_ANNOTATIONS): """
        dataclasses.fields attr.fields* attrs.fields* typing.get_type_hints typing_extensions.get_type_hints
        inspect.signature inspect.get_annotations inspect.getfullargspec functools.singledispatch*
        pydantic.TypeAdapter pydantic.validate_* pydantic.dataclasses.* pydantic.computed_field
    """,
    KnownCall(Does.SETS_ENVIRONMENT): """
        os.environ.update os.environ.setdefault os.environ.pop os.environ.clear os.putenv os.unsetenv os.chdir os.umask
        contextlib.chdir dotenv.load_dotenv dotenv.main.load_dotenv locale.setlocale time.tzset
        socket.setdefaulttimeout airflow.configuration.conf.set pendulum.set_* *mock.patch.dict
    """,
    KnownCall(Does.CHANGES_OBJECT): """
        sys.path.* random.seed numpy.random.seed numpy.set* pandas.*set_option pandas.reset_option pandas.api.ext*
        polars.Config* polars.api.* polars.enable* logging.basicConfig logging.config.* <logger>.add*
        warnings.filterwarnings warnings.simplefilter atexit.register yaml.add_*
    """,
    KnownCall(Does.WRITES_FILE): """
        os.remove os.unlink os.rename* os.replace os.mkdir os.makedirs os.rmdir os.removedirs os.symlink os.link
        shutil.* tempfile.mk* tempfile.*Temporary* numpy.save* joblib.dump urllib.request.urlretrieve
        <path>.write_* <path>.unlink <path>.rename <path>.replace <path>.mkdir <path>.rmdir <path>.touch
        <frame>.to_* <frame>.write_* <frame>.tofile <client>.download*
    """,
    KnownCall(Does.RUNS_COMMAND): "subprocess.* os.system os.popen",
    KnownCall(Does.UNKNOWN): """
        pandas.read_sql* pandas.read_gbq pandas.ExcelWriter pandas.HDFStore polars.read_database* numpy.memmap
        <frame>.to_sql <frame>.to_gbq <frame>.plot* <frame>.pipe shutil.which
    """,
}
_EXACT = {name: known for known, names in _ROWS.items() for name in names.split() if "*" not in name}
_PATTERNS = sorted(
    ((name, known) for known, names in _ROWS.items() for name in names.split() if "*" in name),
    key=lambda row: -len(row[0]),
)
# A file without one of these holds no call that sets the environment.
ENVIRONMENT_WORDS = re.compile(
    r"environ\b|putenv|unsetenv|chdir|umask|dotenv|setlocale|tzset|defaulttimeout|conf\.set|set_local"
)
_UNKNOWN = KnownCall(Does.UNKNOWN)

# These call a function that they are given at once, in the same thread, and keep no hold of it.
_CALL_AT_ONCE = words("""
    sorted min max map filter iter any all callable isinstance issubclass print str repr type hasattr super
    re.sub re.subn functools.reduce functools.wraps functools.update_wrapper itertools.* collections.defaultdict
    json.* asyncio.run <plain>.* <frame>.* <container>.sort <logger>.* logging.* dataclasses.field pydantic.Field
""")
# Decorators, base classes and calls that take a function or a class, and never look at its annotations.
_IGNORE_ANNOTATIONS = words("""
    staticmethod classmethod property object getattr setattr abc.* contextlib.* enum.* typing.NamedTuple
    typing.TypedDict typing.Generic typing.Protocol typing.overload typing.final typing.cast typing_extensions.TypedDict
    functools.cache functools.lru_cache functools.cached_property functools.partial* dataclasses.dataclass
    airflow.* tenacity.* backoff.* retry.* retrying.* threading.* multiprocessing.* joblib.* asyncio.* sentry_sdk.*
    <other>.apply <other>.applymap <other>.map <other>.submit <other>.starmap <other>.imap* <other>.transform
    <other>.agg <other>.assign <other>.pipe <other>.append <container>.*
""")


# These turn an open file, or its text, into data.
_LOADERS = words("json.load* yaml.*load toml.load* tomli.load* tomllib.load* <file>.read <file>.readlines list sorted")
# What these give can be gone through once.
_USED_UP = words("""
    open *.open iter map filter zip enumerate reversed itertools.* csv.*eader yaml.*load_all os.walk os.scandir
    glob.iglob <path>.*glob <path>.iterdir io.*
""")


def is_loader(dotted: str) -> bool:
    return any(fnmatchcase(dotted, pattern) for pattern in _LOADERS)


def is_used_up(dotted: str) -> bool:
    return any(fnmatchcase(dotted, pattern) for pattern in _USED_UP)


@cache
def known_call(dotted: str) -> KnownCall:
    if dotted in _EXACT:
        return _EXACT[dotted]
    if _is_exception(dotted):
        return KnownCall(Does.NOTHING)
    return next((known for pattern, known in _PATTERNS if fnmatchcase(dotted, pattern)), _UNKNOWN)


def _is_exception(dotted: str) -> bool:
    built_in = getattr(builtins, dotted, None)
    return isinstance(built_in, type) and issubclass(built_in, BaseException)


@cache
def calls_at_once(dotted: str) -> bool:
    return any(fnmatchcase(dotted, pattern) for pattern in _CALL_AT_ONCE)


def ignores_annotations(dotted: str) -> bool:
    patterns = _IGNORE_ANNOTATIONS | _CALL_AT_ONCE
    return _is_exception(dotted) or any(fnmatchcase(dotted, pattern) for pattern in patterns)
