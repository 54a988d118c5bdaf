"""What each language says for signs, times and fractions, where no library gives it."""

# ruff: noqa: RUF001  (Cyrillic words are data here)

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Wording:
    """Alternatives stand between bars. A pattern's `{0}` and `{1}` are its numbers as written."""

    minus: str = ""
    below_zero: str = ""  # a minus before a temperature
    point: str = ""
    to: str = ""  # in a range
    clock: str = "{0} {1}"
    full_hour: str = "{0}"
    # By minutes: the times that are told by the hour begun, `{0}`, or the next, `{1}`.
    hour_parts: Mapping[int, str] = field(default_factory=dict)
    fraction: str = ""  # of two cardinals; one with an ordinal is always allowed
    fractions: Mapping[str, str] = field(default_factory=dict)
    date: str = "{2} {1} {0}"  # of the year, the month and the day
    ordinal_marks: str = ""  # a regular expression for what follows an ordinal's digits
    year_words: str = ""  # a regular expression for what makes the number before it an ordinal
    # Regular expressions with their replacements, each giving another way to say a number.
    variants: Sequence[tuple[str, str]] = ()
    cents: str = ""
    zero: str = ""
    symbols: Mapping[str, str] = field(default_factory=dict)
    units: Mapping[str, str] = field(default_factory=dict)  # by CLDR's name or a currency's code
    abbreviations: Mapping[str, str] = field(default_factory=dict)


def options(alternatives: str) -> list[str]:
    return alternatives.split("|") if alternatives else []


_MANDARIN = Wording(
    minus="负",
    below_zero="零下",
    point="点",
    to="到|至|比",
    clock="{0}点{1}|{0}点{1}分|{0}时{1}分|{0}比{1}",
    full_hour="{0}点|{0}点整|{0}点钟|{0}时",
    hour_parts={15: "{0}点一刻", 30: "{0}点半", 45: "{0}点三刻"},
    fraction="{1}分之{0}",
    date="{0}年{1}月{2}日|{0}年{1}月{2}号",
    symbols={"&": "和|与|and", "+": "加|正", "=": "等于", "\xd7": "乘|乘以", "÷": "除以"}
    | {"@": "艾特|at", "±": "正负", "^2": "的平方|平方", "^3": "的立方|立方"}
    | {"<": "小于", ">": "大于"},
    units={
        "percent": "百分之{0}",
        "permille": "千分之{0}",
        "degree": "{0}度",
        "celsius": "{0}摄氏度|摄氏{0}度|{0}度",
        "fahrenheit": "{0}华氏度|华氏{0}度",
        "kilometer": "{0}公里|{0}千米",
        "kilogram": "{0}公斤|{0}千克",
        "hour": "{0}个小时",
        "kilometer-per-hour": "{0}公里每小时|{0}千米每小时",
        "USD": "{0}美元|{0}美金",
        "CNY": "{0}元|{0}块|{0}块钱|人民币{0}元|{0}元人民币",
    },
)
WORDINGS = {
    "en": Wording(
        minus="minus|negative",
        point="point",
        to="to|through",
        full_hour="{0} o'clock|{0}",
        hour_parts={
            15: "quarter past {0}|a quarter past {0}|quarter after {0}|a quarter after {0}",
            30: "half past {0}",
            45: "quarter to {1}|a quarter to {1}",
        },
        fraction="{0} over {1}|{0} out of {1}|{0} slash {1}",
        ordinal_marks="st|nd|rd|th",
        zero="oh|o",
        symbols={"&": "and", "+": "plus|and", "=": "equals|equal|is|is equal to", "@": "at"}
        | {"\xd7": "times|by|multiplied by", "÷": "divided by|over", "±": "plus or minus"}
        | {"#": "number|hash|hashtag|pound|sharp", "§": "section", "^2": "squared", "^3": "cubed"}
        | {"<": "less than|is less than", ">": "greater than|is greater than|more than"},
        units={"celsius": "{0} degrees centigrade|{0} degrees c|{0} celsius", "tonne": "{0} tons"}
        | {"fahrenheit": "{0} degrees f|{0} fahrenheit", "kilogram": "{0} kilos"}
        | {"mile-per-hour": "{0} miles an hour", "kilometer-per-hour": "{0} kilometers an hour"},
    ),
    "zh": _MANDARIN,
    "yue": _MANDARIN,
    "ja": Wording(
        minus="マイナス",
        below_zero="氷点下|零下",
        point="点|てん",
        to="から",
        clock="{0}時{1}分|{0}対{1}",
        full_hour="{0}時",
        hour_parts={30: "{0}時半"},
        fraction="{1}分の{0}",
        date="{0}年{1}月{2}日",
        zero="ゼロ|まる|れい",
        symbols={"&": "アンド|と", "+": "プラス|足す|たす", "=": "イコール|は", "\xd7": "かける"},
        units={"percent": "{0}パーセント", "celsius": "{0}度|摂氏{0}度", "kilometer": "{0}キロ"}
        | {"kilogram": "{0}キロ", "centimeter": "{0}センチ", "USD": "{0}ドル", "JPY": "{0}円"}
        | {"GBP": "{0}ポンド"},
    ),
    "ko": Wording(
        minus="마이너스",
        below_zero="영하",
        point="점",
        to="에서|부터",
        clock="{0} 시 {1} 분|{0} 대 {1}",
        full_hour="{0} 시",
        hour_parts={30: "{0} 시 반"},
        fraction="{1} 분의 {0}",
        date="{0} 년 {1} 월 {2} 일",
        zero="공",
        variants=[("^일(?=[만천백])", "")],
        symbols={"&": "앤|앤드", "+": "더하기|플러스"},
        units={"percent": "{0} 퍼센트|{0} 프로", "celsius": "{0} 도", "kilometer": "{0} 킬로"}
        | {"kilogram": "{0} 킬로", "JPY": "{0} 엔", "CNY": "{0} 위안"},
    ),
    "de": Wording(
        to="bis|zu",
        variants=[("^ein(?=hundert|tausend)", "")],
        clock="{0} Uhr {1}|{0} {1}|{0} zu {1}",
        full_hour="{0} Uhr|{0}",
        hour_parts={15: "Viertel nach {0}", 30: "halb {1}", 45: "Viertel vor {1}"},
        fractions={"1/2": "ein halb|einhalb|ein halbes|eine halbe|ein halber|einen halben"},
        ordinal_marks=r"\.(?= ?\w)",
        cents="Cent",
        symbols={"&": "und", "+": "plus", "=": "gleich|ist", "\xd7": "mal", "§": "Paragraf"},
        units={"celsius": "{0} Grad", "kilometer": "{0} Kilometern", "meter": "{0} Metern"}
        | {"kilogram": "{0} Kilo", "kilometer-per-hour": "{0} Stundenkilometer"},
        abbreviations={"dr": "Doktor", "prof": "Professor|Professorin", "hr": "Herr|Herrn"}
        | {"nr": "Nummer", "str": "Straße", "usw": "und so weiter", "bzw": "beziehungsweise"}
        | {"ca": "circa|zirka", "z.b": "zum Beispiel", "d.h": "das heißt", "st": "Sankt"}
        | {"mio": "Million|Millionen", "mrd": "Milliarde|Milliarden", "ok": "okay"},
    ),
    "fr": Wording(
        to="à",
        variants=[("^deuxième$", "second"), ("^deuxième$", "seconde")],
        clock="{0} heures {1}|{0} heure {1}",
        full_hour="{0} heures|{0} heure",
        hour_parts={15: "{0} heures et quart", 30: "{0} heures et demie|{0} heure et demie"}
        | {45: "{1} heures moins le quart"},
        fraction="{0} sur {1}",
        fractions={"1/2": "un demi|une demie", "1/3": "un tiers", "2/3": "deux tiers"}
        | {"1/4": "un quart", "3/4": "trois quarts"},
        ordinal_marks="er|re|ère|ème|eme|e",
        cents="centimes",
        symbols={"&": "et", "+": "plus", "=": "égale|égal", "\xd7": "fois", "@": "arobase"},
        units={"percent": "{0} pour cent", "celsius": "{0} degrés", "kilogram": "{0} kilos"}
        | {"kilometer-per-hour": "{0} kilomètres heure"},
        abbreviations={"m.": "monsieur", "mme": "madame", "mlle": "mademoiselle", "dr": "docteur"}
        | {"st": "saint", "ste": "sainte", "etc": "et cetera|et cætera", "ok": "okay"},
    ),
    "es": Wording(
        point="coma|punto|con",
        to="a|al",
        clock="{0} y {1}|{0} {1}",
        full_hour="{0}|{0} en punto",
        hour_parts={15: "{0} y cuarto", 30: "{0} y media", 45: "{1} menos cuarto"},
        fractions={"1/2": "un medio|medio|media", "1/3": "un tercio", "2/3": "dos tercios"},
        date="{2} de {1} de {0}",
        ordinal_marks=r"\.?(?:er|o|a)",
        cents="céntimos|centavos",
        symbols={"&": "y", "+": "más", "=": "igual a|es igual a", "\xd7": "por", "@": "arroba"},
        units={"percent": "{0} por ciento", "celsius": "{0} grados|{0} grados centígrados"}
        | {"kilogram": "{0} kilos"},
        abbreviations={"sr": "señor", "sra": "señora", "srta": "señorita", "dr": "doctor"}
        | {"dra": "doctora", "ud": "usted", "uds": "ustedes", "etc": "etcétera"},
    ),
    "it": Wording(
        to="a",
        clock="{0} e {1}|{0} {1}",
        hour_parts={15: "{0} e un quarto", 30: "{0} e mezza|{0} e mezzo"},
        fractions={"1/2": "un mezzo|mezzo|mezza"},
        ordinal_marks="o|a",
        cents="centesimi",
        symbols={"&": "e", "+": "più", "=": "uguale", "\xd7": "per"},
        units={"percent": "{0} per cento", "celsius": "{0} gradi", "kilogram": "{0} chili"},
        abbreviations={"sig": "signor|signore", "dott": "dottor|dottore", "ecc": "eccetera"},
    ),
    "pt": Wording(
        to="a",
        clock="{0} e {1}|{0} horas e {1}|{0} horas e {1} minutos",
        full_hour="{0} horas|{0} hora|{0}",
        hour_parts={30: "{0} e meia"},
        fractions={"1/2": "um meio|meio|meia", "1/3": "um terço", "2/3": "dois terços"},
        date="{2} de {1} de {0}",
        ordinal_marks=r"\.?[oa]",
        cents="centavos|cêntimos",
        symbols={"&": "e", "+": "mais", "=": "igual a", "\xd7": "vezes"},
        units={"percent": "{0} por cento", "celsius": "{0} graus", "kilogram": "{0} quilos"},
        abbreviations={"sr": "senhor", "sra": "senhora", "dr": "doutor", "dra": "doutora"},
    ),
    "nl": Wording(
        to="tot",
        clock="{0} uur {1}|{0} {1}",
        full_hour="{0} uur",
        hour_parts={15: "kwart over {0}", 30: "half {1}", 45: "kwart voor {1}"},
        ordinal_marks="ste|de|e",
        cents="cent",
        symbols={"&": "en", "+": "plus"},
    ),
    "ru": Wording(
        point="запятая|точка|и",
        to="до|по",
        variants=[(r"^од\w+ (?=тысяч|миллион)", "")],
        clock="{0} {1}|{0} часов {1} минут|{0} часа {1} минут",
        full_hour="{0}|{0} часов|{0} часа|{0} ноль ноль",
        ordinal_marks="-(?:го|му|ый|ой|ая|ое|ом|[йяеюмх])",
        year_words=r"год[ауе]?\b|век[ае]?\b|г\.",
        date="{2} {1} {0}|{2} {1} {0} года",
        cents="копеек|копейки|копейка|центов",
        symbols={"&": "и", "+": "плюс", "=": "равно"},
        units={"celsius": "{0} градусов|{0} градуса|{0} градус"},
        abbreviations={"руб": "рублей|рубля|рубль", "ул": "улица|улице|улицу|улицы"}
        | {"т.е": "то есть", "т.д": "так далее", "г.": "год|года|году|город|города|городе"}
        | {"млн": "миллион|миллиона|миллионов", "тыс": "тысяча|тысячи|тысяч"},
    ),
    "uk": Wording(variants=[(r"^од\w+ (?=тисяч)", "")], year_words=r"ро[кц]\w+|рік"),
    "sv": Wording(variants=[("^ett? ?(?=hundra|tusen)", "")]),
    "tr": Wording(ordinal_marks=r"\.(?= ?\w)", symbols={"&": "ve"}, units={"percent": "yüzde {0}"}),
    "hi": Wording(variants=[("^एक (?=सौ|हज़ार)", "")]),
    "vi": Wording(point="phẩy", to="đến", units={"percent": "{0} phần trăm"}),
    "th": Wording(
        to="ถึง",
        variants=[("^หนึ่ง(?=ร้อย|พัน|หมื่น|แสน|ล้าน)", "")],
        units={"percent": "{0} เปอร์เซ็นต์|ร้อยละ {0}", "THB": "{0} บาท"},
    ),
    "ar": Wording(
        minus="سالب",
        variants=[(r"ون\b", "ين"), ("مائة", "مئة")],
        point="فاصلة",
        units={"percent": "{0} بالمئة|{0} في المئة"},
    ),
} | {
    code: Wording(ordinal_marks=r"\.(?= ?\w)")
    for code in ("cs", "da", "et", "fi", "hr", "hu", "is", "lv", "nb", "pl", "sk", "sl", "sr")
}
