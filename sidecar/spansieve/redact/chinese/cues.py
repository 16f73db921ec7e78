"""What the words on either side of a possible name add to the log-odds that it is one."""

import re
from collections.abc import Iterable

from spansieve.redact.chinese.model import HAN

# After a bare surname, these make a form of address: 王先生, 李经理.
_TITLES = """
    先生 女士 小姐 太太 夫人 老师 经理 主任 医生 大夫 教授 博士 律师 师傅 同学 同志 老板 阿姨 叔叔 奶奶 爷爷
    大爷 大妈 大哥 大姐 校长 院长 局长 处长 科长 部长 队长 组长 厂长 书记 主管 总监 董事长 警官 护士 教练
    会计 秘书 助理 主席 将军 总 工 哥 姐 叔 姨 某某 某
"""
TITLES = _TITLES.split()
DOTS = "·‧•・∙"
_EDGE = 1.2

_LABELS = """
    我叫 叫我 他叫 她叫 名叫 姓名 名字 名字叫 全名 真名 原名 本名 实名 署名 签名 户名 收件人 收货人 寄件人 发件人
    联系人 负责人 申请人 持卡人 开户人 收款人 付款人 投保人 被保险人 受益人 经办人 审批人 审核人 担保人
    借款人 乘车人 乘机人 入住人 联络人 报告人 提交人 创建人 处理人 参会人 代表人 法人 户主 机主 作者 译者
    维护者
"""
_ROLES = """
    我是 客户 用户 顾客 会员 患者 病人 乘客 旅客 员工 同事 朋友 好友 学生 司机 骑手 快递员 客服 工程师
    设计师 记者 业主 房东 租客 原告 被告 被告人 当事人 证人 嫌疑人 本人 父亲 母亲 爸爸 妈妈 儿子 女儿 孩子
    妻子 丈夫 老公 老婆 哥哥 姐姐 弟弟 妹妹 之子 长子 次子 弟子 总统 总理 首相 大臣 国王 皇帝 总裁 市长 省长
    将领 司令 议员 委员 代表 演员 歌手 导演 作家 画家 诗人 学家 学者 球员 选手 创始人 主持人 发言人 领导人
    姓 叫 叫做 名为 尊敬的 亲爱的 感谢 谢谢 联系 转告 通知 告诉 抄送 提醒 问一下 查一下 转给 交给 发给 寄给
    @
"""
_LONG_TITLES = " ".join(title for title in TITLES if len(title) > 1)
LABELLED = 8.0
_INTRODUCTIONS = (
    dict.fromkeys(f"{_ROLES} {_LONG_TITLES}".split(), 4.0)
    | dict.fromkeys(_LABELS.split(), LABELLED)
    | dict.fromkeys(["我姓", "他姓", "她姓", "贵姓"], 12.0)
)
_BEFORE = dict.fromkeys("和与跟及由被给让找请问向对替帮是为同据、", 1.8) | dict.fromkeys(DOTS, 3.0)
_AFTER = {
    -7.0: """
        路 街 大道 市 省 县 区 镇 乡 村 州 郡 岛 山 山脉 河 湖 湾 港 站 机场 广场 大厦 小区 大学 学院 中学
        医院 公司 集团 银行 酒店 科技 牌 队 语 族 王国 帝国 共和国 地区 定理 定律 公式 方程 算法 变换 分布
        函数 矩阵 滤波 常数 系数 模型 编码 距离 曲线 级数 效应 奖 杯 型 式 值 码 器 库 类 号
    """,
    1.5: "的 和 与 跟 及 在 是 于 等 也 已 已经 曾 将 把 被 为 、 ( 今天 昨天 明天 那边 一起 吗 呢 吧",
    3.0: """
        说 表示 认为 指出 提到 告诉 回复 反馈 负责 请假 担任 出任 出生 生于 去世 逝世 饰演 主演 等人 本人 收
        签收 您好 你好 ,您好 ,你好 ,电话 ,手机 ,男 ,女 ,身份证 的电话 的手机 的订单 的账户 的账号 的邮箱
        的地址 的身份证
    """,
    3.5: " ".join(DOTS),
    5.0: f"{_LONG_TITLES} さん 王子 公主 亲王 爵士 伯爵 公爵",
}
# A phone number, or a verb that would otherwise pass for the last character of the name.
_TELLING = re.compile(
    r"[ ,(]{0,2}(?:1[3-9]\d[ -]?[\d*]{4}|09\d\d|\ufffc)"
    "|[发提回加打来去做写买拉问找看用转][一个了过到给的来去下完]"
)
# After these, 张, 周, 章 and 段 count things.
_COUNTS = "一二两三四五六七八九十几这那每哪0123456789"
_IS_HAN = re.compile(f"[{HAN}]").match


def longest_of(words: Iterable[str]) -> str:
    """Return a regex that matches the longest of `words`."""
    return "(?:" + "|".join(map(re.escape, sorted(words, key=len, reverse=True))) + ")"


_INTRODUCTION = re.compile(rf"({longest_of(_INTRODUCTIONS)})((?:是|为|叫|改成|改为|写|填)?[\s:=*'\"“「]{{0,6}})")
_AFTER_WEIGHTS = {cue: weight for weight, cues in _AFTER.items() for cue in cues.split()}


def introductions(text: str) -> dict[int, float]:
    """Return the evidence at each offset that follows a label or a role, such as 收件人: or 客户."""
    return {
        end: _INTRODUCTIONS[match[1]] for match in _INTRODUCTION.finditer(text) for end in (match.end(1), match.end())
    }


def before(text: str, start: int) -> float:
    """Return the evidence in the character that precedes `start`."""
    char = text[start - 1 : start]
    if char and char in _COUNTS and text[start] in "张周章段项包盘万":
        return -3.0
    return _BEFORE.get(char) or (0.0 if _IS_HAN(char) else _EDGE)


def after(text: str, end: int) -> float:
    """Return the evidence in what follows `end`."""
    if _TELLING.match(text, end):
        return 4.0
    for length in (4, 3, 2, 1):
        if weight := _AFTER_WEIGHTS.get(text[end : end + length]):
            return weight
    return 0.0 if _IS_HAN(text, end) else _EDGE
